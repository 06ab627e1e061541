import { judge } from "./trouble.ts";

/** The most characters of one line that a digest shows. */
export const ROW_WIDTH = 300;
const SURROGATE_MASK = 0xfc00;
const HIGH_SURROGATE = 0xd800;
const LOW_SURROGATE = 0xdc00;

/** How often lines of one shape occur in the whole log. */
export interface Tally {
  count: number;
}

/** One line of the log, as a digest may show it. */
export interface Row {
  /** The line's number. The rows made from a JSON report count up in fractions from the report's first line. */
  readonly line: number;
  readonly text: string;
  /** The last line that this row stands for, if it stands for several. */
  readonly through?: number;
  readonly tally?: Tally;
}

/** Rows that are shown together or not at all. Offers are taken by falling worth until the digest is full. */
export interface Offer {
  readonly worth: number;
  rows(): readonly Row[];
}

export const lastLineOf = (row: Row): number => row.through ?? row.line;
export const isBlank = (text: string): boolean => text.trim() === "";

/** Merges each run of equal neighbours into one row. */
export function collapse(rows: readonly Row[]): Row[] {
  const merged: Row[] = [];
  for (const row of rows) {
    const last = merged.at(-1);
    if (last?.text === row.text && lastLineOf(last) + 1 === row.line)
      merged[merged.length - 1] = { ...last, through: row.line };
    else merged.push(row);
  }
  return merged;
}

/** A well-formed copy. V8 keeps the whole parent of a sliced string alive, so whatever is stored is copied. */
export const detached = (text: string): string => Buffer.from(text).toString();

/** The characters of `text` from `start` to `end`, without half of a surrogate pair at either end. */
export function cut(text: string, start: number, end?: number): string {
  const part = text.slice(start, end);
  const from = (part.charCodeAt(0) & SURROGATE_MASK) === LOW_SURROGATE ? 1 : 0;
  return part.slice(from, (part.charCodeAt(part.length - 1) & SURROGATE_MASK) === HIGH_SURROGATE ? -1 : undefined);
}

/** A line in `width` characters: its start, the part around `focus`, and its end. */
export function clipLine(text: string, focus = 0, width = ROW_WIDTH): string {
  if (text.length <= width) return text;
  const head = Math.floor(width / 3);
  const edge = Math.floor(width / 6);
  const ending = `…${cut(text, -edge)}`;
  // A file name and position tend to come just before the telling words.
  const start = focus - edge;
  if (start <= head) return cut(text, 0, width - edge - 1) + ending;
  const opening = `${cut(text, 0, head)}…`;
  if (start >= text.length - width + head + 1) return opening + cut(text, head + 1 - width);
  return opening + cut(text, start, start + width - head - edge - 2) + ending;
}

/** A line clipped around its trouble, or to its two ends. */
export function clipToTrouble(text: string, width = ROW_WIDTH): string {
  return text.length <= width ? text : clipLine(text, judge(text)?.index, width);
}

/** Up to `count` lines of `text` that end before `end`, the start of a line. Oldest first. */
export function linesBefore(text: string, end: number, count: number): string[] {
  const found: string[] = [];
  for (let at = end; at > 0 && found.length < count; ) {
    const start = at < 2 ? 0 : text.lastIndexOf("\n", at - 2) + 1;
    found.push(text.slice(start, at - 1));
    at = start;
  }
  return found.reverse();
}

/** Up to `count` whole lines of `text` from `start` on. */
export function linesAfter(text: string, start: number, count: number): string[] {
  const found: string[] = [];
  for (let at = start; at < text.length && found.length < count; ) {
    const end = text.indexOf("\n", at);
    found.push(text.slice(at, end));
    at = end + 1;
  }
  return found;
}
