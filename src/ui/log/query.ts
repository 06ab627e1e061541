import { isTrouble, mayHoldTrouble } from "../../streams/digest/trouble.ts";
import { mayNameLevel, orByShownLevel } from "../../streams/records/shown-level.ts";
import type { Line, Passage } from "../../streams/shapes.ts";
import { regexGuard } from "../../streams/text/line-matcher.ts";
import { linesOf } from "../../streams/text/lines.ts";

/** Picks lines out of a passage that has no colours. */
export type LinePicker = (passage: Passage) => Line[];

/** What the person typed after `/` or `&`. Its functions throw if the regex runs too long. */
export interface Query {
  readonly text: string;
  /** It is not a valid regex, so it is looked for as it stands. */
  readonly isPlainText: boolean;
  readonly matching: LinePicker;
  readonly notMatching: LinePicker;
  /** Where the first match in a line starts, and its length. */
  find(line: string): { index: number; length: number } | undefined;
  /** The line with each match passed through `mark`. */
  marked(line: string, mark: (match: string) => string): string;
}

/** A line of several tasks' output, as its task's name with the bar after it, and its text. Other lines have no name. */
export function splitName(line: string): [name: string, text: string] {
  const [name = ""] = /^(?:\x1b\[[\d;]*m)*\S{1,16} +│(?:\x1b\[[\d;]*m)* /.exec(line) ?? [];
  return [name, line.slice(name.length)];
}

export const troubleLines: LinePicker = (passage) =>
  mayHoldTrouble(passage.text) ? linesOf(passage).filter(({ text }) => isTrouble(splitName(text)[1])) : [];

/** The lines that both pick. */
export const both =
  (first: LinePicker, second: LinePicker): LinePicker =>
  (passage) => {
    const lines = first(passage);
    const starts = new Set(lines.length > 0 ? second(passage).map(({ start }) => start) : []);
    return lines.filter(({ start }) => starts.has(start));
  };

function isValidRegex(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

/** A regex that also matches its own text, so that a pasted `sum(a, b)` is found. It ignores case unless it has a capital. */
export function parseQuery(text: string): Query {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const isPlainText = !isValidRegex(text);
  const source = isPlainText || literal === text ? literal : `${literal}|${text}`;
  const letters = isPlainText ? text : text.replace(/\\./g, ""); // the S of `\S` is not a capital
  const flags = letters === letters.toLowerCase() ? "i" : "";
  const [regex, everyMatch] = [new RegExp(source, flags), new RegExp(source, `${flags}g`)];
  const guard = regexGuard(source, "search");
  const byLevel = mayNameLevel(text);
  const asShown = orByShownLevel(text, (line) => regex.test(line));
  const matches = (line: string): boolean => regex.test(line) || (byLevel && asShown(splitName(line)[1]));
  const mayMatch = (all: string): boolean => regex.test(all) || (byLevel && all.includes("{"));
  const picker =
    (wanted: boolean): LinePicker =>
    (passage) => {
      // Plain text is looked for in the whole passage first, which is much faster than line by line.
      if (wanted && source === literal && !mayMatch(passage.text)) return [];
      const picked = guard(passage.text, () => passage.text.split("\n").map((line) => matches(line) === wanted));
      return picked.slice(0, passage.text.endsWith("\n") ? -1 : undefined).includes(true)
        ? linesOf(passage).filter((_, index) => picked[index])
        : [];
    };
  return {
    text,
    isPlainText,
    matching: picker(true),
    notMatching: picker(false),
    find(line) {
      const match = guard(line, () => regex.exec(line));
      return match ? { index: match.index, length: match[0].length } : undefined;
    },
    marked: (line, mark) => guard(line, () => line.replace(everyMatch, (match) => match && mark(match))),
  };
}
