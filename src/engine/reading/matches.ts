import { defer, filter, map, type OperatorFunction } from "rxjs";
import { joinRepeats, type Repeated, repeatedLines, repeatKey } from "../../streams/digest/fold.ts";
import { clipLine } from "../../streams/digest/log-line.ts";
import { OpenRecord } from "../../streams/records/grouper.ts";
import { readable } from "../../streams/records/readable.ts";
import type { Line, Passage } from "../../streams/shapes.ts";
import { firstBytes } from "../../streams/text/clip.ts";
import { type LineMatcher, regexMatcher, textMatcher } from "../../streams/text/line-matcher.ts";
import { linesOf } from "../../streams/text/lines.ts";
import type { Watch } from "../task/spec.ts";

const MAX_BYTES = 8 * 1024;
/** In a flood, the matches of one read past this many are only counted. */
const MAX_EXAMINED = 1000;
const MAX_LINE_CHARACTERS = 1000;
const MAX_DETAIL_LINES = 24;
const CUT = "  … (cut; bash_output has the rest)";

/** A matching line with the lines that go with it. A `count` of 0 marks more lines of the match before. */
type Match = Repeated & { readonly key?: string; readonly size?: number | undefined };

export interface Matches {
  /** The first matching lines, each with the indented lines below it, as they were printed. */
  readonly lines: readonly string[];
  readonly count: number;
  /** How many of the `count` are in `lines`. */
  readonly shown: number;
  /** The first distinct matches, in the order in which they last came. The newest may still grow, and is kept apart. */
  readonly distinct: readonly Match[];
  /** Raw offsets of the first match and just past the last. */
  readonly start: number;
  readonly end: number;
}

/** Matches in one passage. `replaces` is set when the first line was seen before, unfinished. */
export interface Found extends Matches {
  readonly replaces?: string | undefined;
}

export function matcherFor({ text, regex }: Watch): LineMatcher | undefined {
  if (text) return textMatcher(text);
  return regex ? regexMatcher(regex, "regex") : undefined;
}

const sizeOf = (lines: readonly string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

/** The frame that matched may be one that was drawn over, and the match may lie far along a long line. */
function shownText(line: Line, text?: string): string {
  const frame = (text && line.frames?.findLast((frame) => frame.includes(text))) || line.text;
  if (frame.length <= MAX_LINE_CHARACTERS) return frame;
  const start = Math.max(0, (text ? frame.indexOf(text) : 0) - MAX_LINE_CHARACTERS / 4);
  return `${start > 0 ? "…" : ""}${frame.slice(start, start + MAX_LINE_CHARACTERS).toWellFormed()}…`;
}

/** A JSON line that was clipped would lose its message and its stack, so a long one is made readable first. */
function withWholeEntry(lines: readonly string[], line: Line): readonly string[] {
  const shown = line.partial || line.text.length <= MAX_LINE_CHARACTERS ? [line.text] : readable(line.text);
  if (shown[0] === line.text) return lines;
  const kept = shown
    .slice(0, 1 + MAX_DETAIL_LINES)
    .map((text, at) => clipLine(text, 0, at === 0 ? MAX_LINE_CHARACTERS : 200));
  return [...lines.slice(0, -1), ...kept];
}

/** Adds a finished match to the distinct ones. A new one that does not fit is left out. */
function withMatch(distinct: readonly Match[], match: Match): readonly Match[] {
  const key = match.key ?? repeatKey(match.lines);
  const same = distinct.find((other) => other.key === key);
  if (same)
    return [...distinct.filter((other) => other !== same), joinRepeats(same, { ...match, key, size: same.size })];
  const size = sizeOf(match.lines);
  return distinct.reduce((sum, other) => sum + (other.size ?? 0), size) <= MAX_BYTES
    ? [...distinct, { ...match, key, size }]
    : distinct;
}

function joinDistinct(earlier: readonly Match[], later: readonly Match[]): readonly Match[] {
  let settled: readonly Match[] = earlier.slice(0, -1);
  let newest = earlier.at(-1);
  for (const match of later) {
    if (newest && match.count === 0) newest = { ...newest, lines: [...newest.lines, ...match.lines] };
    else [settled, newest] = [newest ? withMatch(settled, newest) : settled, match];
  }
  return newest ? [...settled, newest] : settled;
}

/** The matches as a notice shows them, with repeats folded, and how many they stand for. */
export function foldedMatches({ distinct }: Matches): { lines: string[]; shown: number } {
  const newest = distinct.at(-1);
  const all = newest ? withMatch(distinct.slice(0, -1), newest) : [];
  return { lines: all.flatMap((match) => repeatedLines(match)), shown: all.reduce((sum, { count }) => sum + count, 0) };
}

/** Adds later matches to earlier ones. Past 8 KiB they are only counted. */
export function combineMatches(earlier: Found, later: Found): Found {
  const isComplete = earlier.shown === earlier.count;
  const isRewritten = later.replaces !== undefined && earlier.lines.at(-1) === later.replaces;
  const kept = isRewritten ? earlier.lines.slice(0, -1) : earlier.lines;
  const fits = isComplete && sizeOf(kept) + sizeOf(later.lines) <= MAX_BYTES;
  const before = earlier.distinct.map((match, at, all) =>
    later.replaces !== undefined && at === all.length - 1 && match.lines.at(-1) === later.replaces
      ? { ...match, lines: match.lines.slice(0, -1) }
      : match,
  );
  return {
    ...earlier,
    distinct: joinDistinct(before, later.distinct),
    lines: fits ? [...kept, ...later.lines] : earlier.lines,
    shown: earlier.shown + (fits ? later.shown : 0),
    count: earlier.count + later.count,
    end: later.end,
  };
}

/** The lines that match, an unfinished one too. A line counts once, however many times it is seen as it grows. */
export function matchLines(matcher: LineMatcher, { text, context = 0 }: Watch): OperatorFunction<Passage, Found> {
  return (passages) =>
    defer(() => {
      let unfinished: { start: number; text: string } | undefined;
      /** The last match's record until that is over, and how many of its further lines there have been. */
      let record: OpenRecord<Line> | undefined;
      let details = 0;
      /** The context: the last lines that were not shown, and how many of the next ones will be. */
      let above: Line[] = [];
      let below = 0;

      function detailsAt(line: Line): string[] {
        const added = line.partial ? [] : record?.take(line);
        if (!added) record = undefined;
        return (added ?? []).flatMap((detail) =>
          ++details <= MAX_DETAIL_LINES ? shownText(detail) : details === MAX_DETAIL_LINES + 1 ? CUT : [],
        );
      }

      function shownFor(line: Line, isMatch: boolean): string[] {
        if (isMatch) {
          const before = above.map((earlier) => shownText(earlier));
          [record, details, above, below] = [new OpenRecord(line, true), 0, [], context];
          return [...before, shownText(line, text)];
        }
        const added = detailsAt(line);
        if (below-- > 0) return [shownText(line)];
        if (added.length === 0 && context > 0) above = [...above, line].slice(-context);
        else above = [];
        // Lines that waited to be known as details may have been shown as context meanwhile.
        return added.slice(Math.max(0, added.length + below));
      }

      function inPassage(passage: Passage): Found | undefined {
        const matched = new Set(matcher(passage).map(({ start }) => start));
        const replaces =
          unfinished?.start === passage.start && matched.has(passage.start) ? unfinished.text : undefined;
        if (matched.size === 0 && (passage.partial || (!record && context === 0))) return undefined;
        const lines: string[] = [];
        const pieces: Match[] = [];
        let shown = 0;
        let bytes = 0;
        let examined = 0;
        for (const line of linesOf(passage)) {
          const isMatch = matched.has(line.start);
          const found = shownFor(line, isMatch);
          if (found.length === 0) continue;
          const isNew = isMatch && !(replaces !== undefined && line.start === passage.start);
          if (isNew && ++examined > MAX_EXAMINED) record = undefined;
          if (examined > MAX_EXAMINED) continue;
          const clipped = found.map((one) => firstBytes(one, Math.floor(MAX_BYTES / 2 / found.length)));
          pieces.push({
            lines: isMatch ? withWholeEntry(clipped, line) : clipped,
            count: isNew ? 1 : 0,
            isExact: true,
          });
          bytes += sizeOf(clipped);
          if (bytes > MAX_BYTES) continue;
          lines.push(...clipped);
          if (isMatch) shown++;
        }
        unfinished = passage.partial ? { start: passage.start, text: lines.at(-1) ?? "" } : undefined;
        const again = replaces === undefined ? 0 : 1;
        const [start = passage.start] = matched;
        if (lines.length === 0) return undefined;
        const distinct = joinDistinct([], pieces);
        return {
          lines,
          distinct,
          count: matched.size - again,
          shown: shown - again,
          start,
          end: passage.end,
          replaces,
        };
      }

      return passages.pipe(
        map(inPassage),
        filter((found) => found !== undefined),
      );
    });
}
