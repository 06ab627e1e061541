import { clipLine, type LogLine, parseLine, type Repeats, stackToShow } from "./log-line.ts";
import { type OnHit, scan } from "./scan.ts";
import { type Judgement, judge } from "./trouble.ts";

/** The characters kept around a finding. */
const CONTEXT = { above: 1500, aboveExit: 6000, below: 3000 };
const MAX_FINDINGS = 1000;
/** Of lines with one shape, only the first few are looked at. The rest are counted. */
const LOOKS_PER_SHAPE = 4;
/** Steps, totals and exits recur with other numbers, and the later ones matter most. */
const LOOKS_PER_OUTCOME = 40;
/** A kind of line that was seen this often is a flood. */
const FLOOD = 32;
/** Each look and each character judged or kept costs credit, which reading earns back. That bounds the time. */
const COST = { look: 0.5, judged: 1 / 300, kept: 1 / 5000 };
const MAX_CREDIT = 800;
const CHARACTERS_PER_CREDIT = { early: 300, late: 12000 };
const EARLY_CHARACTERS = 2 * 1024 * 1024;
const SLOTS = 1 << 14;

/** A line that may say why the command failed, with its surroundings. */
export interface Finding extends Judgement, LogLine {
  /** The text above and below. Its far ends may fall inside a line. */
  readonly above: string;
  readonly below: string;
  readonly shape: number;
  readonly repeats: Repeats;
  /** How many lines of its kind came before. */
  readonly kindSeen: number;
}

/** Counts hashes in fixed memory. A collision forgets the older one, so nothing looks more common than it is. */
class Counter {
  readonly #keys = new Int32Array(SLOTS);
  readonly #counts = new Int32Array(SLOTS);

  add(key: number): number {
    const slot = (key ^ (key >>> 15)) & (SLOTS - 1);
    const count = this.#keys[slot] === key ? (this.#counts[slot] as number) + 1 : 1;
    this.#keys[slot] = key;
    this.#counts[slot] = count;
    return count;
  }
}

/** The credit that a line must leave, so that a flood cannot starve a line unlike it. */
const reserveAgainst = (seen: number): number => MAX_CREDIT * (seen > FLOOD ? 0.5 : seen < LOOKS_PER_SHAPE ? 0 : 0.25);

/** Gathers findings from a log's blocks in one pass, with bounded memory and work. */
export class Collector {
  findings: Finding[] = [];
  /** The lines before `block`, which is scanned next. */
  lineCount = 0;
  block = "";
  /** Every shape of line that holds a stem was judged, and no finding was dropped. */
  hasMissedNone = true;
  readonly #beforeLine: number;
  readonly #shapes = new Counter();
  readonly #kinds = new Counter();
  #repeats = new Map<number, Repeats>();
  #previous = "";
  #following = "";
  #read = 0;
  #credit = MAX_CREDIT;

  constructor(beforeLine: number) {
    this.#beforeLine = beforeLine;
  }

  /** Scans the block before this one, whose last lines need this one for context. Push `""` to finish. */
  push(block: string): void {
    this.#following = block;
    this.#read += this.block.length;
    const rate = CHARACTERS_PER_CREDIT[this.#read < EARLY_CHARACTERS ? "early" : "late"];
    this.#credit = Math.min(MAX_CREDIT, this.#credit + this.block.length / rate);
    this.lineCount += scan(this.block, this.#consider);
    this.#previous = this.block;
    this.block = block;
  }

  /** Called before the last block, so that the end of a log is examined however much the rest has cost. */
  renewCredit(): void {
    this.#credit = MAX_CREDIT;
  }

  readonly #consider: OnHit = (index, start, end, shape, kind) => {
    const line = this.lineCount + index + 1;
    if (line >= this.#beforeLine) return;
    const known = this.#repeats.get(shape);
    const count = known ? ++known.count : this.#shapes.add(shape);
    if (count > (known?.looks ?? LOOKS_PER_SHAPE)) return;
    const kindSeen = this.#kinds.add(kind) - 1;
    if (this.#credit <= reserveAgainst(kindSeen)) {
      this.hasMissedNone &&= count > 1;
      return;
    }
    const { block } = this;
    this.#credit -= COST.look + (end - start) * COST.judged;
    const parsed = parseLine(line, block.slice(start, end));
    const judgement = judge(parsed.text, parsed.level);
    if (!judgement) return;
    const reach = judgement.role === "exit" ? CONTEXT.aboveExit : CONTEXT.above;
    const before = this.#previous.slice(-reach) + block.slice(Math.max(0, start - reach), start);
    const after = block.slice(end + 1, end + 1 + CONTEXT.below) + this.#following.slice(0, CONTEXT.below);
    // What is stored is cloned, since V8 keeps the whole parent of a sliced string alive.
    const above = structuredClone(`\n${before}`.slice(-reach));
    const below = structuredClone(after.slice(0, CONTEXT.below));
    this.#credit -= COST.look + (above.length + below.length) * COST.kept;
    const looks = ["exit", "totals", "step"].includes(judgement.role) ? LOOKS_PER_OUTCOME : LOOKS_PER_SHAPE;
    const repeats = known ?? { count, looks };
    this.#repeats.set(shape, repeats);
    const own = structuredClone({
      ...parsed,
      text: clipLine(parsed.text, judgement.index),
      stack: parsed.stack && stackToShow(parsed.stack),
    });
    this.findings.push({ ...judgement, ...own, above, below, shape, repeats, kindSeen });
    if (this.findings.length >= MAX_FINDINGS) this.#prune();
  };

  /** Keeps the better half. Among equals the first and the last stay, since causes gather at both ends. */
  #prune(): void {
    this.hasMissedNone = false;
    const middle = this.findings.length / 2;
    const worth = ({ severity, repeats, kindSeen }: Finding): number =>
      severity / Math.log2(1 + repeats.count) / (kindSeen > FLOOD ? 2 : 1);
    this.findings = [...this.findings.entries()]
      .sort(([i, a], [j, b]) => worth(b) - worth(a) || Math.abs(j - middle) - Math.abs(i - middle))
      .slice(0, middle)
      .map(([, finding]) => finding)
      .sort((a, b) => a.line - b.line);
    this.#repeats = new Map(this.findings.map(({ shape, repeats }) => [shape, repeats]));
  }
}
