import { TRACEBACK } from "../records/grouper.ts";
import type { Collector, Finding } from "./collector.ts";
import * as signs from "./failure-signs.ts";
import { type Failure, failedTests, readFailures } from "./failures.ts";
import { clipLine, type LogLine, parseLine } from "./log-line.ts";
import type { Tail } from "./tail.ts";
import { judge } from "./trouble.ts";

/** The most lines that are read again, at the log's end and around the errors before that. */
const REREAD = { last: 2000, earlier: 3000, above: 5, below: 60, width: 1000 };

/** A place and the word "error", which tools put in either order. */
const LABEL = /^(?:\S+:\d+: )?\W*(?:error\b\W*)?/i;

/** Room for the words of a count. */
export const COUNT_BYTES = 56;

/** How many different errors a log has. Errors at one place that differ only in numbers are one. */
export interface ErrorCount {
  readonly distinct: number;
  /** If false, there may be more. */
  readonly isExact: boolean;
  /** How many of them the digest shows. */
  readonly shown: number;
}

/** A failure, and how often it was reported. */
export interface Counted extends Failure {
  readonly count: number;
  readonly isExact: boolean;
  /** The lines, in any of its reports, that say what went wrong. */
  readonly lineNumbers: readonly number[];
  /** Its reports after the first. */
  readonly repeats: readonly Failure[];
}

/** A log's failures. */
export interface Tally {
  readonly failures: readonly Counted[];
  readonly totals: readonly LogLine[];
  /** The lines in which they were looked for. */
  readonly lines: readonly LogLine[];
  /** No other line can hold a further one. */
  readonly isComplete: boolean;
}

/** The line that says what went wrong. */
export const causeOf = ({ head, message }: Pick<Failure, "head" | "message">): LogLine =>
  TRACEBACK.test(head.text) ? (message.at(-1) ?? head) : head;

function keyOf(failure: Failure): string {
  const { head, isTest, place, message } = failure;
  const cause = message.find(({ text }) => judge(text)?.severity === 1);
  const told = [causeOf(failure), cause].map((line) =>
    (line?.gist ?? line?.text)
      ?.replace(LABEL, "")
      .replace(/\b[\da-f-]{8,}\b|\d+/g, "")
      .trim(),
  );
  const name = isTest ? head.text.replace(signs.AROUND_NAME, "") : "";
  const where = (place ?? head).text.match(/\S{0,200}\w\.[a-zA-Z]+\W{1,8}(?:line )?\d[\d:,]*/)?.[0];
  return [head.source, name, ...told, where, /^\s+\d+:\d+ /.exec(head.text)?.[0]].join("\n");
}

function linesAround({ line, above, below, ...finding }: Finding): LogLine[] {
  const before = above.split("\n").slice(1, -1).slice(-REREAD.above);
  const after = below.split("\n").slice(0, -1).slice(0, REREAD.below);
  return [
    ...before.map((text, at) => parseLine(line - before.length + at, text)),
    { ...finding, line },
    ...after.map((text, at) => parseLine(line + 1 + at, text)),
  ];
}

/** Reads the end of a log again, and what was kept around the errors before it, to tell its failures apart. */
export function tally(collector: Collector, ending: Tail): Tally {
  const last = ending.last(REREAD.last);
  const from = last[0]?.line ?? Infinity;
  const earlier = collector.findings.filter(
    ({ line, role, text }) => line < from && (role === "error" || role === "totals" || signs.TEST_HEADING.test(text)),
  );
  const around = new Map<number, LogLine>();
  let read = 0;
  for (const finding of earlier) {
    if (around.size > REREAD.earlier || read++ > REREAD.earlier / 10) break;
    for (const line of linesAround(finding)) if (line.line < from) around.set(line.line, line);
  }
  const lines = [...[...around.values()].sort((a, b) => a.line - b.line), ...last].map((line) => ({
    ...line,
    text: clipLine(line.text, 0, REREAD.width),
  }));
  const { failures, totals } = readFailures(lines);
  const repeatsAt = new Map(earlier.map(({ line, repeats }) => [line, repeats]));
  const groups = [...Map.groupBy(failures, keyOf).values()];
  const unseen = (group: readonly Failure[]): number =>
    Math.max(0, ...group.map((it) => (repeatsAt.get(causeOf(it).line)?.count ?? 0) - group.length));
  // The repeats that were only counted may be other tests, or at other places.
  const mayDiffer = (group: readonly Failure[]): boolean =>
    unseen(group) > 0 && group.some(({ isTest, place }) => isTest || place);
  const sharesShape = (group: readonly Failure[]): boolean => {
    const repeats = repeatsAt.get(causeOf(group[0] as Failure).line);
    return failures.some((other) => !group.includes(other) && repeatsAt.get(causeOf(other).line) === repeats);
  };
  return {
    failures: groups.map((group) => {
      const first = group[0] as Failure;
      const more = unseen(group) > 0 && !sharesShape(group) ? unseen(group) : 0;
      const isExact = more === 0 && group.every((it) => causeOf(it).text === causeOf(first).text);
      const lineNumbers = group.flatMap((it) => [
        causeOf(it).line,
        ...(it.isTest ? it.message.slice(0, 2).map(({ line }) => line) : []),
      ]);
      return { ...first, count: first.isTest ? 1 : group.length + more, isExact, lineNumbers, repeats: group.slice(1) };
    }),
    totals,
    lines,
    isComplete: from <= 1 || (collector.hasMissedNone && read === earlier.length && !groups.some(mayDiffer)),
  };
}

/** Lines that merely say "failed" may be errors of their own, or go with others, so with them the count is a bound. */
export function countErrors(
  { failures, totals, isComplete }: Tally,
  isShown: (failure: Counted) => boolean,
): ErrorCount | undefined {
  const sure = failures.filter(({ isSure }) => isSure);
  const counted = sure.length > 0 ? sure : failures;
  const errors = totals.map(({ text }) => Number(/(\d+) errors?\b/.exec(text)?.[1] ?? 0));
  const total = failedTests(totals) ?? (Math.max(0, ...errors) || counted.length);
  // Where a tool's own count differs, the lower one is sure.
  const distinct = Math.min(total, counted.length);
  const isExact = isComplete && counted.length === failures.length && total === counted.length;
  if (distinct === 0) return undefined;
  return { distinct, isExact, shown: Math.min(distinct, counted.filter(isShown).length) };
}

/** `3 distinct errors, all shown.` */
export function errorCountWords(count: ErrorCount | undefined): string | undefined {
  if (!count) return undefined;
  const { distinct, isExact, shown } = count;
  const some = isExact && shown === distinct ? (distinct === 1 ? "shown" : "all shown") : `${shown} shown`;
  return `${isExact ? "" : "At least "}${distinct} distinct ${distinct === 1 ? "error" : "errors"}, ${some}.`;
}

/** A digest's text above its count of errors, if it does not show them all and there is room to say so. */
export function withErrorCount(text: string, count: ErrorCount | undefined, maxBytes: number): string {
  if (!count || count.shown === count.distinct) return text;
  const counted = `${text}\n[${errorCountWords(count)}]`;
  return Buffer.byteLength(counted) <= maxBytes ? counted : text;
}

/** The numbers of the lines of stacks that came before, with the same message but for its numbers. */
export function repeatedStacks({ failures, lines }: Tally): number[] {
  const sources = new Map(lines.map(({ line, source }) => [line, source]));
  const linesOf = ({ head, lastLine }: Failure): number[] =>
    Array.from({ length: lastLine - head.line + 1 }, (_, at) => head.line + at).filter(
      (line) => sources.get(line) === head.source,
    );
  return failures.flatMap(({ isTest, hasFrames, repeats }) => (hasFrames && !isTest ? repeats.flatMap(linesOf) : []));
}

/** The numbers of the lines of warnings, and of the source below them, about files in which nothing failed. */
export function unrelatedWarnings({ failures, lines }: Tally): Set<number> {
  const places = failures.flatMap(({ place }) => place?.text ?? []).join("\n");
  const found = new Set<number>();
  for (const { line, text, level } of places ? lines : []) {
    const file = /^\s*(?:\S*\/)?([^\s/:(]+\.\w+)[:(]\d/.exec(text)?.[1];
    const isQuote = found.has(line - 1) && !file && /^\s/.test(text) && signs.SOURCE.test(text);
    if (isQuote || (file && !places.includes(file) && judge(text, level)?.role === "warning")) found.add(line);
  }
  return found;
}
