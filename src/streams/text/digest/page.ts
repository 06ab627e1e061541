import { clipToTrouble, isBlank, lastLineOf, ROW_WIDTH, type Row, type Tally } from "./rows.ts";

const MIN_WIDTH = 40;
/** After this many offers that did not fit, the few bytes left are not worth the search. */
const MAX_REFUSALS = 100;

const sizeOf = (line: string): number => (line === "" ? 0 : Buffer.byteLength(line) + 1);
const noteOf = ({ count }: Tally): string => ` [${count} like this]`;
const spanOf = (row: Row): number => Math.floor(lastLineOf(row)) - Math.floor(row.line) + 1;

function gapBetween(above: Row | undefined, below: Row | undefined): string {
  const skipped = below ? Math.floor(below.line) - Math.floor(above ? lastLineOf(above) : 0) - 1 : 0;
  return skipped > 0 ? `[${skipped} ${skipped === 1 ? "line" : "lines"} skipped]` : "";
}

/** A blank row prints nothing: it only keeps a gap from opening. */
function print(row: Row): string {
  if (isBlank(row.text)) return "";
  if (!Number.isInteger(row.line)) return row.text;
  return spanOf(row) > 1 ? `${row.line}-${row.through}: ${row.text} [×${spanOf(row)}]` : `${row.line}: ${row.text}`;
}

/** The rows chosen so far, in order, and the exact bytes that they and their gaps take. */
export class Page {
  readonly #width: number;
  readonly #rows: Row[] = [];
  readonly #noted = new Set<Tally>();
  #free: number;
  #refusals = 0;

  constructor(maxBytes: number) {
    // The last line has no newline.
    this.#free = maxBytes + 1;
    this.#width = Math.min(ROW_WIDTH, Math.max(MIN_WIDTH, Math.floor(maxBytes / 5)));
  }

  get isFull(): boolean {
    return this.#free < MIN_WIDTH || this.#refusals >= MAX_REFUSALS;
  }

  /** Adds those of `rows` that are new, if they all fit. */
  add(rows: readonly Row[]): boolean {
    const free = this.#free;
    const added = rows.flatMap((row) => this.#insert(row) ?? []);
    const tallies = new Set(added.flatMap(({ tally }) => (tally && !this.#noted.has(tally) ? tally : [])));
    for (const tally of tallies) this.#free -= noteOf(tally).length;
    if (this.#free >= 0) {
      for (const tally of tallies) this.#noted.add(tally);
      return true;
    }
    for (const row of added) this.#rows.splice(this.#placeOf(row), 1);
    this.#free = free;
    this.#refusals++;
    return false;
  }

  toString(): string {
    const unshown = new Map<Tally, number>();
    for (const row of this.#rows) {
      if (row.tally) unshown.set(row.tally, (unshown.get(row.tally) ?? row.tally.count) - spanOf(row));
    }
    const lines = this.#rows.flatMap((row, at) => {
      const { tally } = row;
      const note = tally && (unshown.get(tally) ?? 0) > 0 && unshown.delete(tally) ? noteOf(tally) : "";
      return [gapBetween(this.#rows[at - 1], row), print(row) + note];
    });
    return lines.filter((line) => line !== "").join("\n");
  }

  #insert(whole: Row): Row | undefined {
    const at = this.#placeOf(whole);
    const above = this.#rows[at - 1];
    const below = this.#rows[at];
    if ((above && lastLineOf(above) >= whole.line) || (below && below.line <= lastLineOf(whole))) return undefined;
    const row = { ...whole, text: clipToTrouble(whole.text.trimEnd(), this.#width) };
    const gaps = sizeOf(gapBetween(above, row)) + sizeOf(gapBetween(row, below)) - sizeOf(gapBetween(above, below));
    this.#free -= sizeOf(print(row)) + gaps;
    this.#rows.splice(at, 0, row);
    return row;
  }

  #placeOf({ line }: Row): number {
    let low = 0;
    for (let high = this.#rows.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.#rows[middle] as Row).line < line) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
