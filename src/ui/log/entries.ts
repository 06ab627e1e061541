// How the log view shows and hides the lines of loggers.

import { entryOf } from "../../streams/records/entry.ts";
import { isAtLeast, type Level } from "../../streams/records/level.ts";
import { readable } from "../../streams/records/readable.ts";
import { withoutColours } from "../../streams/text/clean.ts";
import { linesOf } from "../../streams/text/lines.ts";
import { splitPrefix } from "../../streams/text/prefix.ts";
import { RESET } from "../parts/fit.ts";
import { type LinePicker, splitName } from "./query.ts";

/** Red and yellow. */
const LEVEL_COLOURS: Record<string, number> = { FATAL: 31, ERROR: 31, WARN: 33 };

const withColouredLevel = (head: string): string =>
  head.replace(/(?<=^|\d\d )(?:FATAL|ERROR|WARN)\b/, (level) => `\x1b[${LEVEL_COLOURS[level]}m${level}${RESET}`);

/** A JSON or logfmt line as `time LEVEL message` and the lines of its stack. Any other line keeps its own colours. */
export function shownLines(line: string): string[] {
  const [name, text] = splitName(line);
  const plain = withoutColours(text);
  const [head, ...below] = readable(plain);
  return head === plain ? [line] : [withColouredLevel(head), ...below].map((row) => name + row);
}

/** Picks all lines but those whose level is below `least`. A line with no level may be anything, so it stays. */
export const fromLevel =
  (least: Level): LinePicker =>
  (passage) =>
    linesOf(passage).filter(({ text }) => isAtLeast(entryOf(splitPrefix(splitName(text)[1]))?.level ?? least, least));
