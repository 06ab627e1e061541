import { routineAmong } from "./context.ts";
import type { Shown } from "./excerpt.ts";
import * as signs from "./failure-signs.ts";
import { failedTests } from "./failures.ts";
import { countWords } from "./fold.ts";
import { clipLine, isBlank, type LogLine } from "./log-line.ts";
import { isNoise } from "./noise.ts";
import { LIBRARY_FRAME } from "./rules.ts";
import { type Counted, causeOf, type Tally } from "./tally.ts";
import { digestLine, judge } from "./trouble.ts";

/** A failure takes more lines of its message while it is shorter than this, or than that for the values compared. */
const ROOM = { message: 240, compared: 420 };
const WIDTH = { first: 400, other: 160 };
const MAX_TOTALS = 3;
/** With more lines than this that are neither routine nor part of a failure, the reason may well be among them. */
const MAX_UNEXPLAINED = 120;

/** The failures of a log, each in a few lines. */
interface Brief extends Shown {
  readonly shown: ReadonlySet<Counted>;
}

const sizeOf = (lines: readonly LogLine[]): number =>
  lines.reduce((sum, { text }) => sum + Math.min(text.trim().length, WIDTH.first) + 1, 0);

/** The lines of a message that are about the error, without the source and the output around them. */
function messageOf({ head, isTest, message, place }: Counted): LogLine[] {
  const marked = message.filter(({ text }) => /^E {2}/.test(text));
  if (isTest) return marked.length > 0 ? marked : message;
  if (place && place.line > head.line) return message;
  // Nothing says where this message ends, so it ends with its indentation, or else after a line or three.
  const indent = head.text.search(/\S/);
  const free = head.text.endsWith(":") ? 3 : head.text.endsWith("Error") || causeOf({ head, message }) !== head ? 2 : 0;
  const end = message.findIndex(({ text }, at) => at >= free && text.search(/\S/) <= indent && !judge(text)?.trouble);
  return end < 0 ? message : message.slice(0, end);
}

/** A failure's name, message and place. */
function linesOf(failure: Counted): LogLine[] {
  const { head, place, isTest } = failure;
  const message = messageOf(failure);
  const cause = causeOf(failure);
  const causes = message.filter(({ text }) => judge(text)?.severity === 1 || /^\s*Caused by/.test(text));
  const first = isTest || head.text.endsWith(":") ? [message[0], causes[0]] : [];
  const taken = new Set([cause, place, ...first, causes.at(-1)].filter((line) => line !== undefined));
  const hasDiff = message.some(({ text }) => /^\s*[-+] /.test(text));
  // A value may stand below its label.
  const isLabel = (line: LogLine | undefined): boolean =>
    !!line && signs.COMPARED.test(line.text) && line.text.endsWith(":");
  const isValue = (line: LogLine, at: number): boolean => isLabel(line) || isLabel(message[at - 1]);
  const start = message.find(({ text }) => signs.COMPARED.test(text))?.line ?? Infinity;
  const compared = message.filter((line, at) =>
    isValue(line, at) && !/^\s*[-+]/.test(line.text) ? !hasDiff : signs.COMPARED.test(line.text),
  );
  // What a diff leaves unchanged says nothing.
  const others = message.filter(({ line }) => line < start);
  for (const [lines, room] of [
    [others.slice(0, 2), ROOM.message],
    [compared, ROOM.compared],
    [others, ROOM.message],
  ] as const) {
    for (const line of lines) {
      if (!taken.has(line) && sizeOf([...taken]) + Math.min(sizeOf([line]), WIDTH.other) > room) break;
      taken.add(line);
    }
  }
  const rest = [...taken]
    .filter((line) => line !== cause)
    .sort((a, b) => a.line - b.line || Number(a === place) - Number(b === place));
  const isTitle = (line: LogLine): boolean => line.line < head.line && !signs.PLACE.test(line.text);
  const shown = (line: LogLine, indent: string): LogLine => {
    const text = line.text.trim().replace(signs.PADDING, " ").trim();
    const width = line === cause || first.includes(line) || causes.includes(line) ? WIDTH.first : WIDTH.other;
    return { ...line, text: indent + clipLine(text, judge(text)?.index, width) };
  };
  return [
    ...rest.filter(isTitle).map((it) => shown(it, "")),
    shown(cause, ""),
    ...rest.filter((it) => !isTitle(it)).map((it) => shown(it, "  ")),
  ];
}

/** Lines in a log's order, with a program's name where it changes. */
function printed(parts: readonly { lines: LogLine[]; failure?: Counted }[]): Shown {
  let source: string | undefined;
  const all = parts.flatMap(({ lines, failure }) =>
    lines.map((line, at) => {
      const text = (line.source && line.source !== source ? `${line.source} ${line.text}` : line.text).toWellFormed();
      source = line.source;
      const repeats = at === 0 && failure ? failure : { count: 1, isExact: true };
      return { data: digestLine(line.line, text, repeats.count, line.level), text: text + countWords(repeats) };
    }),
  );
  return { text: all.map(({ text }) => text).join("\n"), lines: all.map(({ data }) => data) };
}

/** As many of `failures` as fit in `maxBytes`, above `closing`. */
export function listFailures(failures: readonly Counted[], closing: LogLine[], maxBytes: number): Brief | undefined {
  const bytesOf = (lines: LogLine[]): number =>
    lines.reduce((sum, { source = "", text }) => sum + Buffer.byteLength(source + text) + 2, 0);
  let free = maxBytes - bytesOf(closing);
  const parts: { lines: LogLine[]; failure: Counted }[] = [];
  for (const failure of failures) {
    const lines = linesOf(failure);
    free -= bytesOf(lines) + Buffer.byteLength(countWords(failure));
    if (free < 0) break;
    parts.push({ lines, failure });
  }
  if (parts.length === 0) return undefined;
  return { ...printed([...parts, { lines: closing }]), shown: new Set(parts.map(({ failure }) => failure)) };
}

/** Where a runner has reported each test that it counts as failed, errors before that are what its tests printed. */
export function reportedTests({ failures, totals }: Tally): Counted[] | undefined {
  const reports = failures.filter(({ isTest, place, message }) => isTest && (place || message.length > 0));
  if (reports.length === 0 || reports.length < (failedTests(totals) ?? Infinity)) return undefined;
  const first = reports[0]?.head.line ?? 0;
  return failures.filter((it) =>
    it.isTest ? reports.includes(it) : it.place === it.head || (it.isSure && it.head.line > first),
  );
}

const isTrivial = ({ text }: LogLine): boolean =>
  isBlank(text) || isNoise(text) || signs.TRIVIA.test(text) || signs.SOURCE.test(text) || LIBRARY_FRAME.test(text);

/** The log's last line, if it is neither part of a failure nor a runner's usual close. */
function lastWords({ lines, failures, totals }: Tally): LogLine[] {
  const last = lines.findLast((line) => !isTrivial(line));
  if (
    !last ||
    totals.some(({ line }) => line >= last.line) ||
    signs.WRAP_UP.test(last.text) ||
    /^\s|^\}$/.test(last.text)
  )
    return [];
  const isTold =
    failures.some(({ lastLine, lineNumbers }) => lastLine === last.line || lineNumbers.includes(last.line)) ||
    judge(last.text, last.level)?.role === "warning";
  return isTold ? [] : [{ ...last, text: clipLine(last.text, 0, WIDTH.other) }];
}

/** Each failure's name, message and place, and the totals. `undefined` if those may not explain the log. */
export function brief(found: Tally, maxBytes: number): Brief | undefined {
  const { lines, totals } = found;
  const failures = reportedTests(found) ?? found.failures;
  if (!failures.some(({ isSure, isTest, place }) => isSure && (place || (isTest && totals.length > 0))))
    return undefined;
  const routine = routineAmong(lines);
  const told = new Set(
    found.failures.flatMap(({ head, message }) => [head, ...message.slice(0, 40)].map(({ line }) => line)),
  );
  const unexplained = lines.filter(
    (line) =>
      !routine.has(line) &&
      !told.has(line.line) &&
      !isTrivial(line) &&
      judge(line.text, line.level)?.role !== "warning",
  );
  if (unexplained.length > MAX_UNEXPLAINED) return undefined;
  const counts = totals
    .filter(({ text }) => !(signs.FILE_TOTALS.test(text) && failedTests(totals)))
    .slice(-MAX_TOTALS)
    .map((line) => ({ ...line, text: clipLine(line.text.trim().replace(signs.PADDING, " ").trim(), 0, WIDTH.other) }));
  const list = listFailures(failures, [...counts, ...lastWords(found)], maxBytes);
  // Choosing among failures takes ranking them, unless they are a runner's or a compiler's list.
  return list &&
    (list.shown.size === failures.length ||
      failures.every(({ isTest, head, place }) => isTest || (place && !head.level)))
    ? list
    : undefined;
}

/** The numbers of the frames in libraries that follow two others. */
export const deepFrames = (lines: readonly LogLine[]): number[] =>
  lines.flatMap(({ line }, at) =>
    [0, 1, 2].every((up) => LIBRARY_FRAME.test(lines[at - up]?.text ?? "")) ? line : [],
  );
