import { MAX_BLOCK_LENGTH } from "./blocks.ts";
import { AFTER_ZERO, FIRST_STEM, FIVE, LINE_START, NEXT, SYMBOLS } from "./stems.ts";

const NEWLINE = 0x0a;
const ZERO = 0x30;
const COLON = 0x3a;
const PRIME = 0x01000193;

/**
 * Takes a line that holds a stem: its index among the block's lines, and where it starts and ends. `shape` is a hash
 * of the line without its digits. `kind` hashes only its stems, so one template has one kind.
 */
export type OnHit = (index: number, start: number, end: number, shape: number, kind: number) => void;

// Scans never overlap, so they share these. V8 compiles reads of a constant typed array to bare loads.
const units = new Uint16Array(MAX_BLOCK_LENGTH);
const bytes = Buffer.from(units.buffer);
const next = NEXT;
const symbols = SYMBOLS;

/** Reports each line of `block` that holds a stem, and returns the number of lines. It sees every character. */
export function scan(block: string, onHit: OnHit): number {
  const length = bytes.write(block, "utf16le") >> 1;
  const afterZero = AFTER_ZERO | 0;
  const firstStem = FIRST_STEM | 0;
  let state = LINE_START | 0;
  let index = 0;
  for (let at = 0, start = 0, shape = 0, kind = 0; at < length; at++) {
    const unit = units[at] as number;
    state = next[state + (symbols[unit] as number)] as number;
    if ((unit - ZERO) >>> 0 > 9) shape = Math.imul(shape ^ unit, PRIME);
    if (state >= afterZero) {
      // A lone zero and a numeric level are digits that matter.
      if (state < firstStem) shape = state === afterZero ? ~shape : shape ^ unit;
      // The lowest bit says that there was a stem.
      const seen = state >= firstStem || (state > afterZero && unit >= FIVE) ? 1 : kind & 1;
      kind = (Math.imul(kind ^ state ^ (unit << 16) ^ (units[at + 1] === COLON ? 2 : 0), PRIME) << 1) | seen;
    }
    if (unit !== NEWLINE) continue;
    // 30 bits stay a small integer in V8, which keeps look-ups free of allocation.
    if (kind & 1) onHit(index, start, at, shape >>> 2, kind >>> 2);
    index++;
    start = at + 1;
    shape = kind = 0;
  }
  return index;
}
