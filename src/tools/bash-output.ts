import { lastValueFrom } from "rxjs";
import { codeOf, messageOf } from "../streams/errors.ts";
import {
  awaitTask,
  checkSuspended,
  countLogLines,
  digestOf,
  linesBetween,
  markRead,
  offsetOfLine,
  questionAsked,
  readNewest,
  readOldest,
  readPosition,
  type Task,
  textAppears,
} from "../streams/task/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { type LineMatcher, regexMatcher, SLOW_REGEX } from "../streams/text/line-matcher.ts";
import { encodingWords, gapWords, logLimitWords } from "../wording/log.ts";
import { waitingWords } from "../wording/prompt.ts";
import { appeared, neverAppeared } from "../wording/start.ts";
import { duration, label, plural, stateWords } from "../wording/task.ts";
import { markEndShown, skippedWords, TRUNCATED, takeAnswer } from "./answer.ts";
import { checkAtMostOne, checkRange, type ToolCall, type ToolContext, taskOf } from "./call.ts";
import type { Arguments } from "./definitions.ts";
import { footerOf, PAGE, type Result, reply, shapeOf } from "./reply.ts";

type Args = Arguments<"bash_output">;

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

async function waitOn({ engine, messages }: ToolContext, call: ToolCall, task: Task, args: Args): Promise<string> {
  const { offset } = (await readPosition(engine, task).catch(() => engine.bookmark(task))).cursor;
  // What a finished command left running may still print the text.
  const match = args.waitFor ? [textAppears(task.log.follow(offset, task.logClosed), args.waitFor)] : [];
  const limits = { ms: (args.wait || DEFAULT_WAIT_SECONDS) * 1000, abort: call.signal, messages };
  return (await awaitTask(task, [...match, questionAsked(task, engine)], limits)).kind;
}

function waitWords(end: string, ms: number, text: string | undefined, hasRead: boolean): string | undefined {
  if (end === "aborted" || end === "message") return "The user interrupted the wait.";
  if (!text) return undefined;
  if (end === "matched") return `${appeared(text, ms)}.`;
  const missed = end === "ended" ? neverAppeared(text) : `"${oneLine(text)}" has not appeared after ${duration(ms)}.`;
  return hasRead ? `${missed} Only unread output was searched.` : missed;
}

async function readUnread(
  { engine }: ToolContext,
  task: Task,
  { latest }: Args,
  filter: LineMatcher | undefined,
  eager: boolean,
): Promise<Reading> {
  const { cursor, wasTruncated } = await readPosition(engine, task);
  const caption = wasTruncated ? TRUNCATED : undefined;
  const options = { ...PAGE, from: cursor, filter, eager };
  const page = await (latest ? readNewest(task, options) : readOldest(task, options));
  const hasMoved = page.next.offset !== options.from.offset;
  await markRead(engine, task, page.next);
  if (!("more" in page && page.more)) task.execution?.screen?.markRead();
  const empty = filter && hasMoved ? "(no new output matches the filter)" : "(no new output)";
  // A progress bar never stands still long enough to be shown, and its task would look hung.
  const redrawing = page.redrawing && `[Still being redrawn: ${oneLine(page.redrawing)}]`;
  if ("skipped" in page) {
    const footer = footerOf(
      gapWords(page.gap),
      skippedWords(page.skipped),
      redrawing,
      encodingWords(task.log, page.text),
    );
    return { output: page.text, empty, caption, footer, showsEnd: !filter };
  }
  const { text: output, more, remaining } = page;
  const rest = more ? `[More remaining: ${remaining} bytes. Call again, or skip ahead with latest.]` : redrawing;
  const footer = footerOf(gapWords(page.gap), encodingWords(task.log, output), rest);
  return { output, empty, caption, footer, remaining, showsEnd: !more && !filter };
}

async function readFromLine(task: Task, wanted: number, filter: LineMatcher | undefined): Promise<Reading> {
  const gap = await task.log.gapAt(0);
  const fromLine = Math.max(wanted, gap?.nextLine ?? 1);
  const offset = await offsetOfLine(task, fromLine);
  if (offset === undefined) {
    const count = await countLogLines(task);
    return { output: "", empty: `(no line ${fromLine}: the log has ${plural(count, "line")})`, showsEnd: false };
  }
  const from = { offset, skip: 0 };
  const { text: output, more, remaining, next } = await readOldest(task, { ...PAGE, from, filter, eager: true });
  const nextLine = more && fromLine + Math.max(1, await linesBetween(task, offset, next.offset));
  const rest = more && `[More remaining: ${remaining} bytes. Go on with fromLine ${nextLine}.]`;
  const footer = footerOf(fromLine > wanted && gapWords(gap), encodingWords(task.log, output), rest);
  const empty = filter ? "(no line matches the filter)" : "(no output)";
  return { output, empty, caption: `From line ${fromLine}:`, footer, remaining, showsEnd: !more && !filter };
}

async function read(
  context: ToolContext,
  task: Task,
  call: ToolCall,
  args: Args,
  filter: LineMatcher | undefined,
  eager: boolean,
): Promise<Reading> {
  if (args.fromLine) return readFromLine(task, args.fromLine, filter);
  if (args.digest) {
    const { text: output } = await lastValueFrom(digestOf(task, {}));
    const footer = footerOf(gapWords(await task.log.gapAt(0)), encodingWords(task.log, output));
    return { output, empty: "(no output)", footer, showsEnd: true };
  }
  if (task.execution?.screen?.isFullScreen && !filter)
    return { ...(await takeAnswer(context, call, task)), showsEnd: true };
  return readUnread(context, task, args, filter, eager);
}

export async function bashOutput(context: ToolContext, call: ToolCall, args: Args): Promise<Result> {
  const { latest, fromLine, digest, wait, waitFor: text } = args;
  checkAtMostOne({ latest, fromLine, digest });
  checkAtMostOne({ filter: args.filter, digest });
  checkRange("wait", wait, 0, MAX_WAIT_SECONDS);
  if (fromLine && !(Number.isSafeInteger(fromLine) && fromLine >= 1)) {
    throw new Error(`Invalid fromLine ${fromLine}: it must be a whole number, 1 or more.`);
  }
  const filter = args.filter ? regexMatcher(args.filter, "filter") : undefined;
  const task = taskOf(context, args.id);

  const startedAt = Date.now();
  const waitEnd = wait || text ? await waitOn(context, call, task, args) : undefined;
  const waited =
    waitEnd && waitWords(waitEnd, Date.now() - startedAt, text, context.engine.bookmark(task).cursor.offset > 0);
  await checkSuspended(task);
  const { state } = task;
  const headline = `${label(task)}: ${stateWords(state, task.runtimeMs)}.`;
  try {
    const reading = await read(context, task, call, args, filter, waitEnd === "matched");
    const { output, empty, caption, footer, remaining, showsEnd } = reading;
    const advice = [waited, logLimitWords(task), showsEnd && waitingWords(task, output)].filter(Boolean).join(" ");
    if (showsEnd) markEndShown(context, call, task, state);
    const data = { ...shapeOf(task, state), output, remaining_bytes: remaining || undefined };
    return reply({ headline, advice, caption, output: output || empty, footer, data });
  } catch (error) {
    if (codeOf(error) === SLOW_REGEX) throw error;
    const output = `log unavailable: ${messageOf(error)}`;
    return reply({ headline, advice: waited, output, data: { ...shapeOf(task, state), output: "" }, isError: true });
  }
}
