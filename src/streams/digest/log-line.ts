import { entryOf } from "../records/entry.ts";
import type { Level } from "../records/level.ts";
import { entryLines, gistOf } from "../records/readable.ts";
import { splitPrefix, type Unprefixed } from "../text/prefix.ts";
import { LIBRARY_FRAME } from "./rules.ts";

/** The most characters of one line that a digest keeps. */
export const MAX_WIDTH = 400;

const STACK_LINES = 4;

/** Some log stores spell a colour code out, as `^[[31m`. */
const SPELLED_COLOUR = /\^\[\[[\d;]{0,20}[mK]/g;

/** How often lines that differ only in digits occur in the whole log, and how many of them are looked at. */
export interface Repeats {
  count: number;
  readonly looks: number;
}

/** One line of the log. */
export interface LogLine extends Partial<Unprefixed> {
  /** Its number. Lines that stand in for a JSON test report count up in fractions. */
  readonly line: number;
  readonly text: string;
  /** The last line that it stands for, if it stands for several. */
  readonly through?: number;
  readonly repeats?: Repeats | undefined;
  /** The level that a logger gave it. */
  readonly level?: Level | undefined;
  /** Only for a JSON or logfmt line, whose `text` is made readable: the lines of the stack that it holds. */
  readonly stack?: readonly string[] | undefined;
  /** Also only for those: its level, message and error, without its other fields. */
  readonly gist?: string | undefined;
}

/** Lines that are shown together or not at all. Candidates are taken by falling worth until the digest is full. */
export interface Candidate {
  readonly worth: number;
  readonly lines: readonly LogLine[];
}

/** The dash or bar after a logger's time goes with the time, which a digest may leave out. */
function withSeparatorInPrefix({ prefix, source, text }: Unprefixed): Unprefixed {
  const [separator = ""] = /^[-|] +/.exec(text) ?? [];
  return { prefix: prefix + separator, source, text: text.slice(separator.length) };
}

export function parseLine(line: number, raw: string): LogLine {
  const parts = splitPrefix(raw.replace(SPELLED_COLOUR, ""));
  const entry = entryOf(parts);
  if (!entry) return { line, ...parts, level: undefined };
  if (!entry.fields) return { line, ...withSeparatorInPrefix(parts), level: entry.level };
  const [text, ...stack] = entryLines(entry);
  return { line, ...parts, text, stack, level: entry.level, gist: cut(gistOf(entry), 0, MAX_WIDTH) };
}

/** A message without its paths, names, quotes and numbers. */
export const templateOf = (text: string): string =>
  text.slice(0, MAX_WIDTH).replace(/"[^"]*"|'[^']*'|`[^`]*`|(?<!\S)\S*(?:\/|\w[._]\w)\S*|[^\p{L}]/gu, "");
export const lastLineOf = (it: LogLine): number => it.through ?? it.line;
export const isBlank = (text: string): boolean => text.trim() === "";

/** The characters of `text` from `start` to `end`, without half of a surrogate pair at either end. */
export const cut = (text: string, start: number, end?: number): string =>
  text.slice(start, end).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");

/** A line in `width` characters: its start, the part around `focus`, and its end. */
export function clipLine(text: string, focus = 0, width = MAX_WIDTH): string {
  if (text.length <= width) return text;
  const head = Math.floor(width / 2.5);
  const edge = Math.floor(width / 8);
  const ending = `…${cut(text, -edge)}`;
  // A file name and position tend to come just before the telling words.
  const start = focus - edge;
  if (start <= head) return cut(text, 0, width - edge - 1) + ending;
  const opening = `${cut(text, 0, head)}…`;
  if (start > text.length - width + head) return opening + cut(text, head + 1 - width);
  return opening + cut(text, start, start + width - head - edge - 2) + ending;
}

/** Of the stack in a JSON line: its message, and its innermost frames outside the libraries. */
export function stackToShow(stack: readonly string[]): string[] {
  const own = stack.filter((line) => !LIBRARY_FRAME.test(line) && !/^[\s^~]*$/.test(line));
  const kept = own[0]?.includes("Traceback")
    ? [own[0], ...own.slice(1).slice(1 - STACK_LINES)]
    : own.slice(0, STACK_LINES);
  return kept.map((line) => clipLine(line, 0, MAX_WIDTH / 2));
}
