import { clipLine, type LogLine, lastLineOf, type Repeats, stackToShow } from "./log-line.ts";
import { isNoise } from "./noise.ts";
import { type DigestLine, digestLine, judge } from "./trouble.ts";

const MIN_WIDTH = 40;
/** After this many candidates did not fit, the bytes left are not worth the search. */
const MAX_REFUSALS = 100;
/** A text of this length is shown only once. Shorter ones, such as a closing brace, repeat by chance. */
const DISTINCT_LENGTH = 24;
const RULER = /([-=_*.─━⎯┈═])\1{6,}/g;

/** What a digest shows. */
export interface Shown {
  /** At most `maxBytes` of well-formed text, with no newline at the end. */
  readonly text: string;
  /** The lines of the log that `text` shows, blank ones aside. */
  readonly lines: readonly DigestLine[];
}

/** A line's source is shown only where it changes. */
const textBelow = (above: LogLine | undefined, { source, text }: LogLine): string =>
  (source && source !== above?.source ? `${source} ${text}` : text).toWellFormed();

const keyOf = ({ source, text, stack = [] }: LogLine): string => [source, text, ...stack].join("\n");

/** The lines chosen so far, in the log's order, and the bytes that they and their gaps leave free. */
export class Excerpt {
  readonly #maxWidth: number;
  readonly #lines: LogLine[] = [];
  /** Blank lines print nothing: they only keep a gap from opening. */
  readonly #blanks = new Set<number>();
  /** The texts and the counts that are shown already. */
  readonly #shown = new Set<string | Repeats | undefined>();
  #free: number;
  #refusals = 0;

  constructor(maxBytes: number) {
    // The last line has no newline.
    this.#free = maxBytes + 1;
    this.#maxWidth = Math.max(MIN_WIDTH, Math.floor(maxBytes / 5));
  }

  get isFull(): boolean {
    return this.#free < MIN_WIDTH || this.#refusals >= MAX_REFUSALS;
  }

  /** Adds those of `lines` that are new, each clipped to `width`, if they all fit and leave `spare` bytes. */
  add(lines: readonly LogLine[], width: number, spare: number): boolean {
    const free = this.#free;
    const added = lines.flatMap((line) => this.#insert(line, Math.min(width, this.#maxWidth)) ?? []);
    if (this.#free >= spare) {
      for (const line of added) this.#shown.add(keyOf(line)).add(line.repeats);
      return true;
    }
    for (const line of added) this.#lines.splice(this.#lines.indexOf(line), 1);
    this.#free = free;
    this.#refusals++;
    return false;
  }

  finish(): Shown {
    const all = this.#lines;
    const lines = all.flatMap((it, at) => {
      const count = Number.isInteger(it.line) && it.through ? it.through - it.line + 1 : it.repeats?.count;
      return it.text ? digestLine(Math.floor(it.line), textBelow(all[at - 1], it), count, it.level) : [];
    });
    return { text: all.reduce((text, line, at) => text + this.#print(all[at - 1], line), "").slice(0, -1), lines };
  }

  /** A line as printed below `above`: after a count of the lines between. */
  #print(above: LogLine | undefined, below: LogLine | undefined): string {
    if (!below) return "";
    const { line, through = line, repeats } = below;
    let next = Math.floor(above ? lastLineOf(above) : 0) + 1;
    const skipped = Math.floor(line) - next;
    while (this.#blanks.has(next)) next++;
    const gap = next < Math.floor(line) ? `[${skipped} ${skipped === 1 ? "line" : "lines"} skipped]\n` : "";
    const text = textBelow(above, below);
    if (!Number.isInteger(line)) return text && `${text}\n`;
    const stack = (below.stack ?? []).map((frame) => `${frame}\n`).join("");
    if (through > line) return `${gap}${line}-${through}: ${text} [×${through - line + 1}]\n${stack}`;
    return `${gap}${line}: ${text}${repeats && repeats.count > 1 ? ` [${repeats.count} like this]` : ""}\n${stack}`;
  }

  #insert(whole: LogLine, width: number): LogLine | undefined {
    const full = isNoise(whole.text)
      ? ""
      : whole.text.trimEnd().replace(RULER, (all, mark) => (all === whole.text ? "" : mark.repeat(3)));
    const text = full.length > width ? clipLine(full, judge(full)?.index, width) : full;
    const stack = whole.stack && stackToShow(whole.stack);
    if (Number.isInteger(whole.line)) {
      for (let line = whole.line; !text && line <= lastLineOf(whole); line++) this.#blanks.add(line);
      if (!text || (text.length >= DISTINCT_LENGTH && this.#shown.has(keyOf({ ...whole, text, stack })))) return;
    }
    const found = this.#lines.findIndex(({ line }) => line >= whole.line);
    const at = found < 0 ? this.#lines.length : found;
    const [above, below] = [this.#lines[at - 1], this.#lines[at]];
    if ((above && lastLineOf(above) >= whole.line) || (below && below.line <= lastLineOf(whole))) return;
    const line = { ...whole, text, stack, repeats: this.#shown.has(whole.repeats) ? undefined : whole.repeats };
    const size = (first?: LogLine, second?: LogLine): number => Buffer.byteLength(this.#print(first, second));
    this.#free -= size(above, line) + size(line, below) - size(above, below);
    this.#lines.splice(at, 0, line);
    return line;
  }
}
