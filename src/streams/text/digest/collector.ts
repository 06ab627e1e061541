import { clipLine, detached, linesAfter, linesBefore, type Tally } from "./rows.ts";
import { type Hit, scan } from "./scan.ts";
import { judge, type Verdict } from "./trouble.ts";

const LINES_BEFORE = 14;
const LINES_AFTER = 16;
const CONTEXT_WIDTH = 200;
const MAX_SIGHTINGS = 1200;
/** Of lines with one shape, only the first few are looked at. The rest are counted. */
const LOOKS_PER_SHAPE = 4;
/** A kind of line is familiar once it has been seen this often. */
const FAMILIAR = 32;
/** Looking at a line costs credit, and reading earns it back. That bounds the time for a block, and for the log. */
const COST = { perLook: 0.5, perCharacterJudged: 1 / 300, perCharacterKept: 1 / 2000 };
const MAX_CREDIT = 800;
const CHARACTERS_PER_CREDIT = { early: 300, late: 8000 };
const EARLY_CHARACTERS = 2 * 1024 * 1024;
const SLOTS = 1 << 14;

/** A line that may say why the command failed, with its surroundings. */
export interface Sighting extends Omit<Verdict, "index"> {
  readonly line: number;
  readonly text: string;
  /** The lines above and below, each with its newline. */
  readonly above: string;
  readonly below: string;
  readonly shape: number;
  readonly tally: Tally;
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

/** The credit that a line may not touch. A flood of one kind leaves enough for a line unlike it. */
function reserveAgainst(kindSeen: number): number {
  if (kindSeen > FAMILIAR) return MAX_CREDIT / 2;
  return kindSeen >= LOOKS_PER_SHAPE ? MAX_CREDIT / 4 : 0;
}

const packed = (lines: readonly string[]): string =>
  detached(lines.map((line) => `${clipLine(line, 0, CONTEXT_WIDTH)}\n`).join(""));
const worthKeeping = ({ severity, tally, kindSeen }: Sighting): number =>
  severity / Math.log2(1 + tally.count) / (kindSeen > FAMILIAR ? 2 : 1);

/** Gathers sightings from a log's blocks in one pass, with bounded memory and bounded work for each block. */
export class Collector {
  sightings: Sighting[] = [];
  lineCount = 0;
  readonly #beforeLine: number;
  readonly #shapes = new Counter();
  readonly #kinds = new Counter();
  #tallies = new Map<number, Tally>();
  #lastShape = -1;
  #lastTally: Tally | undefined;
  #previous = "";
  #current = "";
  #following = "";
  #read = 0;
  #credit = MAX_CREDIT;

  constructor(beforeLine: number) {
    this.#beforeLine = beforeLine;
  }

  /** Scans the block before this one, whose last lines need this one for context. Push `""` to finish. */
  push(block: string): void {
    this.#following = block;
    this.#read += this.#current.length;
    const rate = CHARACTERS_PER_CREDIT[this.#read < EARLY_CHARACTERS ? "early" : "late"];
    this.#credit = Math.min(MAX_CREDIT, this.#credit + this.#current.length / rate);
    this.lineCount += scan(this.#current, this.#consider);
    this.#previous = this.#current;
    this.#current = block;
  }

  /** Call before the last blocks: the end of a log deserves a look, whatever the rest has cost. */
  renewCredit(): void {
    this.#credit = MAX_CREDIT;
  }

  readonly #consider = (hit: Hit): void => {
    if (this.lineCount + hit.index + 1 >= this.#beforeLine) return;
    if (hit.shape !== this.#lastShape) {
      this.#lastShape = hit.shape;
      this.#lastTally = this.#tallies.get(hit.shape);
    }
    const repeats = this.#lastTally ? ++this.#lastTally.count : this.#shapes.add(hit.shape);
    if (repeats > LOOKS_PER_SHAPE) return;
    const kindSeen = this.#kinds.add(hit.kind) - 1;
    if (this.#credit > reserveAgainst(kindSeen)) this.#look(hit, repeats, kindSeen);
  };

  #look({ index, start, end, shape }: Hit, repeats: number, kindSeen: number): void {
    const block = this.#current;
    this.#credit -= COST.perLook + (end - start) * COST.perCharacterJudged;
    const verdict = judge(block.slice(start, end));
    if (!verdict) return;
    const before = linesBefore(block, start, LINES_BEFORE);
    before.unshift(...linesBefore(this.#previous, this.#previous.length, LINES_BEFORE - before.length));
    const after = linesAfter(block, end + 1, LINES_AFTER);
    after.push(...linesAfter(this.#following, 0, LINES_AFTER - after.length));
    const [above, below] = [packed(before), packed(after)];
    this.#credit -= COST.perLook + (above.length + below.length) * COST.perCharacterKept;
    const tally = this.#lastTally ?? { count: repeats };
    this.#lastTally = tally;
    this.#tallies.set(shape, tally);
    const text = detached(clipLine(block.slice(start, end), verdict.index));
    const line = this.lineCount + index + 1;
    const { severity, trouble, closing } = verdict;
    this.sightings.push({
      severity,
      trouble,
      closing,
      line,
      text,
      above,
      below,
      shape,
      tally,
      kindSeen,
    });
    if (this.sightings.length >= MAX_SIGHTINGS) this.#prune();
  }

  /** Keeps the better half. Among equals the first and the last stay, since causes gather at both ends. */
  #prune(): void {
    const middle = this.sightings.length / 2;
    this.sightings = this.sightings
      .map((sighting, at) => ({ sighting, worth: worthKeeping(sighting), offCentre: Math.abs(at - middle) }))
      .sort((a, b) => b.worth - a.worth || b.offCentre - a.offCentre)
      .slice(0, middle)
      .map(({ sighting }) => sighting)
      .sort((a, b) => a.line - b.line);
    this.#tallies = new Map(this.sightings.map(({ shape, tally }) => [shape, tally]));
    this.#lastShape = -1;
  }
}
