import { CHAIN, FRAME, TRACEBACK } from "../records/grouper.ts";
import { isAtLeast } from "../records/level.ts";
import * as signs from "./failure-signs.ts";
import { isBlank, type LogLine } from "./log-line.ts";
import { isNoise } from "./noise.ts";
import { LIBRARY_FRAME, PASSED_TEST } from "./rules.ts";
import { type Judgement, judge } from "./trouble.ts";

/** A line further than this from the last one of its program is about something else. */
const MAX_DISTANCE = 20;
/** A place this far above an error may be its own, as in Node's report of a syntax error. */
const PLACE_ABOVE = 5;
const JUDGED_LENGTH = 400;
/** A log level that marks a line as one error, where "failed" alone may only go with another. */
const LABELLED = /^.{0,60}?\b(?:ERROR|FATAL|CRITICAL)\b/;

/** One failed test or one error, from all the lines that tell of it. */
export interface Failure {
  /** The line that names the test, or the error's first. */
  readonly head: LogLine;
  readonly isTest: boolean;
  /** It is surely an error of its own. */
  isSure: boolean;
  /** The lines below the head that say what went wrong. */
  readonly message: LogLine[];
  /** Where it went wrong, outside the libraries. This may be the head, or a line of the message. */
  place?: LogLine | undefined;
  /** Its stack has begun, so its message is over. */
  hasFrames: boolean;
  /** The last line that is surely its own. */
  lastLine: number;
  /** In Python the message comes after the stack. */
  awaits?: "conclusion" | "traceback" | undefined;
}

const indentOf = ({ text }: LogLine): number => text.search(/\S/);
const isOwnPlace = (text: string): boolean =>
  signs.PLACE.test(text) && !LIBRARY_FRAME.test(text) && !/node_modules|site-packages|\/lib\/python\d/.test(text);

/** Reads the lines of one program. */
class FailureReader {
  readonly failures: Failure[] = [];
  readonly totals: LogLine[] = [];
  #open: Failure | undefined;
  /** The last line that was only a place or a path, outside any failure. */
  #place: LogLine | undefined;
  #lastLine = 0;

  read(line: LogLine): void {
    const text = line.text.slice(0, JUDGED_LENGTH);
    if (line.line - this.#lastLine > MAX_DISTANCE) this.#open = undefined;
    this.#lastLine = line.line;
    if (isBlank(text) || isNoise(text) || signs.TRIVIA.test(text)) return;
    if (this.#readPython(line)) return;
    const judgement = judge(text, line.level);
    if (judgement?.role === "totals" || signs.OTHER_TOTALS.test(text)) {
      // A failure's message may count errors too.
      if (this.#open?.isTest && !this.#open.place && indentOf(line) > indentOf(this.#open.head)) this.#add(line);
      else this.#close(signs.WRAP_UP.test(text) && !/compiled|Found/.test(text) ? undefined : line);
    } else if (signs.WRAP_UP.test(text) || PASSED_TEST.test(text)) this.#close();
    else if (this.#open?.head.text.startsWith("ERROR in ") && /^\s/.test(text)) this.#add(line);
    else if (signs.TEST_HEADING.test(text) && !signs.SECTION.test(text.replace(/^\s*--- FAIL/, "")))
      this.#begin(line, true, true);
    else if (signs.SECTION.test(text) || judgement?.role === "exit" || judgement?.role === "step") this.#close();
    else if (judgement?.trouble) this.#readError(line, judgement);
    else if (judgement?.role === "detail" && !this.#open?.isTest && /^\S+:\d+: /.test(text) && !line.level)
      this.#begin(line, false, false);
    else if (line.level || (judgement?.role === "warning" && !this.#open?.isTest)) this.#close();
    else this.#add(line);
  }

  #close(totals?: LogLine): void {
    if (totals) this.totals.push(totals);
    this.#open = undefined;
  }

  #begin(head: LogLine, isTest: boolean, isSure: boolean): Failure {
    const above = this.#place;
    // ESLint names a file once, above all its errors.
    const isBelowFile = /^\s+\d+:\d+ /.test(head.text);
    const isNear = above && signs.PLACE.test(above.text) && head.line - above.line <= PLACE_ABOVE;
    const own = !isTest && isOwnPlace(head.text) ? head : undefined;
    const place = own ?? (isBelowFile || (isNear && !isTest) ? above : undefined);
    this.#open = { head, isTest, isSure, message: [], place, hasFrames: false, lastLine: head.line };
    this.failures.push(this.#open);
    return this.#open;
  }

  #readPython(line: LogLine): boolean {
    const open = this.#open;
    if (TRACEBACK.test(line.text)) {
      const isAnnounced = open && !open.hasFrames && (open.isTest || line.line - open.head.line <= 1);
      const goesOn = open?.awaits === "traceback" || open?.message.at(-1)?.text.endsWith(":");
      const failure = open && (isAnnounced || goesOn) ? open : this.#begin(line, false, true);
      Object.assign(failure, { awaits: "conclusion", hasFrames: true, isSure: true });
    } else if (open && CHAIN.test(line.text)) open.awaits = "traceback";
    else if (open?.awaits !== "conclusion") return false;
    else if (/^\s*[\w.]+(?::|$)/.test(line.text) && !/^ {4}/.test(line.text)) {
      open.message.push(line);
      open.awaits = undefined;
      open.lastLine = line.line;
    } else if (FRAME.test(line.text) && isOwnPlace(line.text)) open.place = line;
    return true;
  }

  #readError(line: LogLine, { severity }: Judgement): void {
    const open = this.#open;
    const isSure = severity === 1 || isAtLeast(line.level, "error") || LABELLED.test(line.text);
    if (!open || line.level || !this.#goesOn(open, line, isSure)) this.#begin(line, false, isSure);
    else {
      open.isSure ||= isSure;
      open.lastLine = line.line;
      if (/^\s*(?:Caused by|\[cause\]):/.test(line.text)) open.message.push(line);
      else this.#add(line);
    }
  }

  /** Whether an error line is more of the open failure. */
  #goesOn(open: Failure, line: LogLine, isSure: boolean): boolean {
    const { text } = line;
    if (/^\s*(?:Caused by|\[cause\]):|^E {2}/.test(text)) return true;
    if (open.isTest) return !open.hasFrames || indentOf(line) > indentOf(open.head);
    if (signs.PLACE.test(text)) return false;
    if (indentOf(line) > indentOf(open.head)) return true;
    if (open.hasFrames || line.line - open.head.line > 1) return false;
    // A panic's message follows it, and so does the error that a logger announces.
    const isThrown = /^[\w.$]*(?:Error|Exception)\b/;
    return (
      (open.place === open.head && !isSure) ||
      /:$/.test(open.head.text) ||
      (LABELLED.test(open.head.text) && isThrown.test(text))
    );
  }

  #add(line: LogLine): void {
    const { text } = line;
    const open = this.#open;
    const isPlace =
      FRAME.test(text) || LIBRARY_FRAME.test(text) || (signs.ONLY_PLACE.test(text) && signs.PLACE.test(text));
    const isOver = open?.hasFrames && !open.isTest && indentOf(line) <= indentOf(open.head);
    if (
      (!open || isOver || open.place) &&
      !FRAME.test(text) &&
      /^\S*\w\.\w+(?::\d+)?$/.test(text) &&
      !/node_modules/.test(text)
    )
      this.#place = line;
    if (!open) return;
    if (/^E {2}/.test(text)) {
      if (!signs.SOURCE.test(text)) open.message.push(line);
    } else if (isPlace && !isOver) {
      open.lastLine = line.line;
      // pytest lists frames from the outermost, and other tools from the innermost.
      if (isOwnPlace(text) && (!open.place || text.includes(open.place.text))) open.place = line;
      open.hasFrames ||= !/^\s*location: /.test(text);
    } else if (open.isTest && isOwnPlace(text) && /^\s*\S+:\d+: /.test(text) && (!open.place || /\.py:/.test(text))) {
      open.place = line;
      if (!/\.py:\d+: (?:in )?[\w<>]*$/.test(text)) open.message.push(line);
    } else if (signs.REMARK.test(text)) open.message.push({ ...line, text: text.replace(signs.REMARK, "  ") });
    else if (!open.hasFrames && !signs.SOURCE.test(text)) open.message.push(line);
  }
}

/** The lines that a structured line stands for. */
const unfolded = (line: LogLine): LogLine[] => [
  line,
  ...(line.stack ?? []).map((text) => ({ line: line.line, source: line.source, text })),
];

const nameOf = ({ head }: Failure): string =>
  head.text
    .replace(signs.AROUND_NAME, "")
    .replace(/^\.\//, "")
    .split(/ [>›] |::/)
    .at(-1)
    ?.trim() ?? "";

/** The number of failed tests that a runner's totals give. */
export function failedTests(totals: readonly LogLine[]): number | undefined {
  const counts = totals
    .filter(({ text }) => !signs.FILE_TOTALS.test(text))
    .map(({ text }) => [...text.matchAll(/(\d+) (?:tests? )?fail|(?:fail |failures=|errors=)(\d+)/g)])
    .filter((found) => found.length > 0)
    .map((found) => found.reduce((sum, [, before, after]) => sum + Number(before ?? after), 0));
  return counts.length > 0 ? Math.max(...counts) : undefined;
}

/** Runners name a failed test as it ends, and again in a list, besides giving its report. */
function withoutMentions(failures: readonly Failure[], total = Infinity): Failure[] {
  const isBare = ({ isTest, place, message }: Failure): boolean =>
    isTest && !place && !message.some(({ text }) => judge(text)?.severity === 1);
  const isAllReported = failures.filter((it) => it.isTest && !isBare(it)).length >= total;
  const reports = failures
    .filter((failure) => !isBare(failure))
    .map(({ head, isTest, message, place }) => [head, ...message.slice(0, isTest ? 4 : 0), place])
    .flatMap((lines) => lines.map((line) => line?.text))
    .join("\n");
  // What is left then are the files and suites of those tests.
  const isMention = (it: Failure): boolean =>
    (isAllReported && it.message.length === 0) || reports.includes(nameOf(it).replace(/ \(.*/, ""));
  const isSuite = ({ message }: Failure): boolean => message.some(({ text }) => /'\d+ subtests? failed'/.test(text));
  return failures.filter((it) => !isSuite(it) && !(isBare(it) && isMention(it)));
}

/** The failures that `lines` tell of, and the totals, in the log's order. */
export function readFailures(lines: readonly LogLine[]): { failures: Failure[]; totals: LogLine[] } {
  const readers = [...Map.groupBy(lines, ({ source }) => source).values()].map((own) => {
    const reader = new FailureReader();
    for (const line of own.flatMap(unfolded)) reader.read(line);
    return reader;
  });
  const totals = readers.flatMap((reader) => reader.totals).sort((a, b) => a.line - b.line);
  const failures = readers.flatMap((reader) => withoutMentions(reader.failures, failedTests(reader.totals)));
  return { failures: failures.sort((a, b) => a.head.line - b.head.line), totals };
}
