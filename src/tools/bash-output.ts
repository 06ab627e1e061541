import { catchError, concat, EMPTY, firstValueFrom, lastValueFrom, map, merge } from "rxjs";
import { codeOf, messageOf } from "../streams/errors.ts";
import { openQuestions } from "../streams/task/prompts.ts";
import { digestOf, linesBetween, offsetOfLine, readNewest, readOldest } from "../streams/task/reading.ts";
import type { Task } from "../streams/task/task.ts";
import { duration, label, plural, statusWords } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import { type LineMatcher, regexMatcher, SLOW_REGEX } from "../streams/text/line-matcher.ts";
import { waitFor } from "../streams/text/wait-for.ts";
import { after } from "../streams/time.ts";
import { markFinalOutputGiven, skippedWords, takeAnswer } from "./answer.ts";
import { aborts, checkAtMostOne, checkRange, findTask, type ToolCall, type Workbench } from "./call.ts";
import type { Arguments } from "./definitions.ts";
import { waitingWords } from "./prompt-advice.ts";
import { PAGE, type Result, reply, shapeOf } from "./reply.ts";
import { appeared, neverAppeared } from "./start-words.ts";

type Args = Arguments<"bash_output">;
type WaitEnd = "matched" | "ended" | "late" | "asked" | "interrupted";

const MAX_WAIT_SECONDS = 300;
const DEFAULT_WAIT_SECONDS = 30;

interface Reading {
  readonly output: string;
  /** Stands in for output when there is none. */
  readonly empty?: string;
  readonly caption?: string | undefined;
  readonly footer?: string | undefined;
  readonly remaining?: number | undefined;
  /** It shows how the log ends. */
  readonly showsEnd: boolean;
}

function waitOn(bench: Workbench, call: ToolCall, task: Task, { wait, waitFor: text }: Args): Promise<WaitEnd> {
  // What a finished command left running may still print the text.
  const output = task.log.follow(task.bookmark.cursor.offset, task.released).pipe(catchError(() => EMPTY));
  const match = text
    ? output.pipe(
        waitFor(text),
        map((): WaitEnd => "matched"),
      )
    : EMPTY;
  return firstValueFrom(
    merge(
      concat(match, task.ended.pipe(map((): WaitEnd => "ended"))),
      after((wait || DEFAULT_WAIT_SECONDS) * 1000).pipe(map((): WaitEnd => "late")),
      openQuestions(task).pipe(map((): WaitEnd => "asked")),
      merge(aborts(call.signal), bench.typed).pipe(map((): WaitEnd => "interrupted")),
    ),
  );
}

function waitWords(end: WaitEnd, ms: number, text: string | undefined, hasRead: boolean): string | undefined {
  if (end === "interrupted") return "The user interrupted the wait.";
  if (!text) return undefined;
  if (end === "matched") return `${appeared(text, ms)}.`;
  const missed = end === "ended" ? neverAppeared(text) : `"${oneLine(text)}" has not appeared after ${duration(ms)}.`;
  return hasRead ? `${missed} Only unread output was searched.` : missed;
}

async function readUnread(
  task: Task,
  { latest }: Args,
  filter: LineMatcher | undefined,
  eager: boolean,
): Promise<Reading> {
  const options = { ...PAGE, from: task.bookmark.cursor, filter, eager };
  const page = await (latest ? readNewest(task, options) : readOldest(task, options));
  const hasMoved = page.next.offset !== options.from.offset;
  task.note({ cursor: page.next });
  if (!("more" in page && page.more)) task.execution.screen?.markRead();
  const empty = filter && hasMoved ? "(no new output matches the filter)" : "(no new output)";
  // A progress bar never stands still long enough to be shown, and its task would look hung.
  const redrawing = page.redrawing && `[Still being redrawn: ${oneLine(page.redrawing)}]`;
  if ("skipped" in page) {
    const footer = [skippedWords(page.skipped), redrawing].filter(Boolean).join("\n");
    return { output: page.text, empty, footer, showsEnd: !filter };
  }
  const { text: output, more, remaining } = page;
  const footer = more ? `[More remaining: ${remaining} bytes. Call again, or skip ahead with latest.]` : redrawing;
  return { output, empty, footer, remaining, showsEnd: !more && !filter };
}

async function readFromLine(task: Task, fromLine: number, filter: LineMatcher | undefined): Promise<Reading> {
  const offset = await offsetOfLine(task, fromLine);
  if (offset === undefined) {
    const count = await linesBetween(task, 0, Number.POSITIVE_INFINITY);
    return { output: "", empty: `(no line ${fromLine}: the log has ${plural(count, "line")})`, showsEnd: false };
  }
  const from = { offset, skip: 0 };
  const { text: output, more, remaining, next } = await readOldest(task, { ...PAGE, from, filter, eager: true });
  const nextLine = more && fromLine + Math.max(1, await linesBetween(task, offset, next.offset));
  const footer = more ? `[More remaining: ${remaining} bytes. Go on with fromLine ${nextLine}.]` : undefined;
  const empty = filter ? "(no line matches the filter)" : "(no output)";
  return { output, empty, caption: `From line ${fromLine}:`, footer, remaining, showsEnd: !more && !filter };
}

async function read(
  task: Task,
  call: ToolCall,
  args: Args,
  filter: LineMatcher | undefined,
  eager: boolean,
): Promise<Reading> {
  if (args.fromLine) return readFromLine(task, args.fromLine, filter);
  if (args.digest)
    return { output: (await lastValueFrom(digestOf(task, {}))).text, empty: "(no output)", showsEnd: true };
  if (task.execution.screen?.isFullScreen && !filter) return { ...(await takeAnswer(task, call)), showsEnd: true };
  return readUnread(task, args, filter, eager);
}

export async function bashOutput(bench: Workbench, call: ToolCall, args: Args): Promise<Result> {
  const { latest, fromLine, digest, wait, waitFor: text } = args;
  checkAtMostOne({ latest, fromLine, digest });
  checkAtMostOne({ filter: args.filter, digest });
  checkRange("wait", wait, 0, MAX_WAIT_SECONDS);
  if (fromLine && !(Number.isSafeInteger(fromLine) && fromLine >= 1)) {
    throw new Error(`Invalid fromLine ${fromLine}: it must be a whole number, 1 or more.`);
  }
  const filter = args.filter ? regexMatcher(args.filter, "filter") : undefined;
  const task = findTask(bench.session, args.id);

  const startedAt = Date.now();
  const waitEnd = wait || text ? await waitOn(bench, call, task, args) : undefined;
  const waited = waitEnd && waitWords(waitEnd, Date.now() - startedAt, text, task.bookmark.cursor.offset > 0);
  const { status } = task;
  const headline = `${label(task)}: ${statusWords(status, task.runtimeMs)}.`;
  try {
    const reading = await read(task, call, args, filter, waitEnd === "matched");
    const { output, empty, caption, footer, remaining, showsEnd } = reading;
    const advice = [waited, showsEnd && waitingWords(task, output)].filter(Boolean).join(" ");
    if (showsEnd) markFinalOutputGiven(task, call, status);
    const data = { ...shapeOf(task, status), output, remaining_bytes: remaining || undefined };
    return reply({ headline, advice, caption, output: output || empty, footer, data });
  } catch (error) {
    if (codeOf(error) === SLOW_REGEX) throw error;
    const output = `log unavailable: ${messageOf(error)}`;
    return reply({ headline, advice: waited, output, data: { ...shapeOf(task, status), output: "" }, isError: true });
  }
}
