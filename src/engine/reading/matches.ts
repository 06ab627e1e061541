import { defer, filter, map, type OperatorFunction } from "rxjs";
import { joinRepeats, type Repeated, repeatedLines, repeatKey } from "../../streams/digest/fold.ts";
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
/** Stack frames, code excerpts and a compiler's elaborations. */
const DETAIL = /^[ \t]+\S/;
/** A Python traceback names its error last, and a Java one its cause. */
const CONCLUSION = /^(Caused by\b|[\w.]*(Error|Exception|Exit|Interrupt)\b|\w+(\.\w+)+: )/;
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
      /** How many details the last match has had so far, or `undefined` once they are over. */
      let details: number | undefined;
      /** The context: the last lines that were not shown, and how many of the next ones will be. */
      let above: Line[] = [];
      let below = 0;

      function asDetail(line: Line): string | undefined {
        if (details === undefined) return undefined;
        if (DETAIL.test(line.text)) {
          details++;
          return details <= MAX_DETAIL_LINES ? shownText(line) : details === MAX_DETAIL_LINES + 1 ? CUT : undefined;
        }
        const concludes = details > 0 && CONCLUSION.test(line.text);
        details = undefined;
        return concludes ? shownText(line) : undefined;
      }

      function shownFor(line: Line, isMatch: boolean): string[] {
        if (isMatch) {
          const before = above.map((earlier) => shownText(earlier));
          [details, above, below] = [0, [], context];
          return [...before, shownText(line, text)];
        }
        const detail = asDetail(line);
        if (below-- > 0) return [shownText(line)];
        if (detail === undefined && context > 0) above = [...above, line].slice(-context);
        return detail === undefined ? [] : [detail];
      }

      function inPassage(passage: Passage): Found | undefined {
        const matched = new Set(matcher(passage).map(({ start }) => start));
        const replaces =
          unfinished?.start === passage.start && matched.has(passage.start) ? unfinished.text : undefined;
        if (matched.size === 0 && (passage.partial || (details === undefined && context === 0))) return undefined;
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
          if (isNew && ++examined > MAX_EXAMINED) details = undefined;
          if (examined > MAX_EXAMINED) continue;
          const clipped = found.map((one) => firstBytes(one, Math.floor(MAX_BYTES / 2 / found.length)));
          pieces.push({ lines: clipped, count: isNew ? 1 : 0, isExact: true });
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
