import { MAX_BLOCK_LENGTH } from "./blocks.ts";
import { AFTER_ZERO, LINE_START, NEXT, SYMBOLS } from "./hints.ts";

const NEWLINE = 0x0a;
const SPACE = 0x20;
const ZERO = 0x30;
const PRIME = 0x01000193;
/** The numbers that `findHits` writes for each hit: index, start, end, shape and kind. */
const FIELDS = 5;

/** A line that holds a hint. The scanner reuses the object. */
export interface Hit {
  /** How many lines of the block come before it. */
  index: number;
  /** Where the line starts, and where its newline is. */
  start: number;
  end: number;
  /** A hash of the line without its digits: lines that differ only in times, counts and positions share it. */
  shape: number;
  /** A coarser hash, of the line's first character and its hints: messages from one template share it. */
  kind: number;
}

// Scans never overlap, so they share these. V8 compiles reads of a constant typed array to bare loads.
const units = new Uint16Array(MAX_BLOCK_LENGTH);
const bytes = Buffer.from(units.buffer);
const hits = new Int32Array(Math.ceil(MAX_BLOCK_LENGTH / 2) * FIELDS);
const next = NEXT;
const symbols = SYMBOLS;
let linesScanned = 0;

/** The loop that sees every character of the log, so it calls nothing. Returns how much of `hits` it filled. */
function findHits(length: number): number {
  const afterZero = AFTER_ZERO | 0;
  let state = LINE_START | 0;
  let filled = 0;
  let index = 0;
  let start = 0;
  let shape = 0;
  let kind = 0;
  for (let at = 0; at < length; at++) {
    const unit = units[at] as number;
    state = next[state + (symbols[unit] as number)] as number;
    if ((unit - ZERO) >>> 0 > 9) shape = Math.imul(shape ^ unit, PRIME);
    if (state >= afterZero) {
      if (state === afterZero) shape = ~shape;
      else kind = Math.imul(kind ^ state ^ (unit << 16), PRIME) | 1;
    }
    if (unit !== NEWLINE) continue;
    if (kind !== 0) {
      hits[filled] = index;
      hits[filled + 1] = start;
      hits[filled + 2] = at;
      hits[filled + 3] = shape;
      hits[filled + 4] = kind;
      filled += FIELDS;
    }
    index++;
    start = at + 1;
    shape = kind = 0;
  }
  linesScanned = index;
  return filled;
}

/** The first character after the indent, if it is a mark such as ✓ or [. Letters and digits vary too much. */
function firstMark(start: number): number {
  let at = start;
  while (units[at] === SPACE) at++;
  const unit = units[at] as number;
  return symbols[unit] === 0 ? unit : 0;
}

/** Reports each line of `block` that holds a hint, and returns the number of lines. */
export function scan(block: string, onHit: (hit: Hit) => void): number {
  const filled = findHits(bytes.write(block, "utf16le") >> 1);
  const hit: Hit = { index: 0, start: 0, end: 0, shape: 0, kind: 0 };
  for (let at = 0; at < filled; at += FIELDS) {
    hit.index = hits[at] as number;
    hit.start = hits[at + 1] as number;
    hit.end = hits[at + 2] as number;
    // 30 bits stay a small integer in V8, which keeps look-ups free of allocation.
    hit.shape = (hits[at + 3] as number) >>> 2;
    hit.kind = Math.imul((hits[at + 4] as number) ^ firstMark(hit.start), PRIME) >>> 2;
    onHit(hit);
  }
  return linesScanned;
}
