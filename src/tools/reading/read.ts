import { resultSize, type Task } from "../../engine/index.ts";
import { foldText } from "../../streams/digest/fold.ts";
import { errorCountWords } from "../../streams/digest/tally.ts";
import type { PageSize } from "../../streams/log/page.ts";
import { oneLine } from "../../streams/text/clean.ts";
import type { LineMatcher } from "../../streams/text/line-matcher.ts";
import { encodingWords, gapWords } from "../../wording/log.ts";
import { plural } from "../../wording/task.ts";
import type { ToolContext } from "../calls/call.ts";
import { footerOf } from "../calls/reply.ts";
import { skippedWords, TRUNCATED } from "./answer.ts";

// The ways in which bash_output reads a log.

/** A wait that finds more than this unread gives a summary instead. */
const SMALL_READ = { maxLines: Number.POSITIVE_INFINITY, maxBytes: 8 * 1024 };

export const NO_MATCH = "(no line matches the filter)";

export interface Reading {
  readonly output: string;
  /** Stands in for output when there is none. */
  readonly empty?: string;
  readonly caption?: string | undefined;
  readonly footer?: string | undefined;
  readonly remaining?: number | undefined;
  /** It shows how the log ends. */
  readonly showsEnd: boolean;
  /** It is all that a notice would show. */
  readonly isSummary?: boolean;
  /** Noise or repeats were left out. */
  readonly isFolded?: boolean;
}

export interface ReadHow {
  readonly filter: LineMatcher | undefined;
  /** Show an unfinished last line however young it is. */
  readonly eager: boolean;
  readonly page: PageSize;
}

export async function readUnread(
  { engine }: ToolContext,
  task: Task,
  latest: boolean,
  { filter, eager, page: size }: ReadHow,
): Promise<Reading> {
  const { cursor, wasTruncated } = await engine.reads.position(task);
  const caption = wasTruncated ? TRUNCATED : undefined;
  const options = { ...size, from: cursor, filter, eager };
  const page = await (latest ? task.output.newest(options) : task.output.oldest(options));
  const hasMoved = page.next.offset !== options.from.offset;
  await engine.reads.markRead(task, page.next, Boolean(filter) || ("skipped" in page && page.skipped > 0));
  if (!("more" in page && page.more)) task.screen?.markRead();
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

/** What is unread after a wait, without its noise and repeats. */
export async function readFolded(context: ToolContext, task: Task, how: ReadHow): Promise<Reading> {
  const reading = await readUnread(context, task, false, how);
  const output = foldText(reading.output, true);
  return { ...reading, output, isFolded: output !== reading.output };
}

export async function readFromLine(task: Task, wanted: number, { filter, page }: ReadHow): Promise<Reading> {
  const gap = await task.log.gapAt(0);
  const fromLine = Math.max(wanted, gap?.nextLine ?? 1);
  const offset = await task.output.offsetOfLine(fromLine);
  if (offset === undefined) {
    const count = await task.output.lineCount();
    return { output: "", empty: `(no line ${fromLine}: the log has ${plural(count, "line")})`, showsEnd: false };
  }
  const from = { offset, skip: 0 };
  const { text: output, more, remaining, next } = await task.output.oldest({ ...page, from, filter, eager: true });
  const nextLine = more && fromLine + Math.max(1, await task.output.linesBetween(offset, next.offset));
  const rest = more && `[More remaining: ${remaining} bytes. Go on with fromLine ${nextLine}.]`;
  const footer = footerOf(fromLine > wanted && gapWords(gap), encodingWords(task.log, output), rest);
  const empty = filter ? NO_MATCH : "(no output)";
  return { output, empty, caption: `From line ${fromLine}:`, footer, remaining, showsEnd: !more && !filter };
}

/** The last lines of the whole log, read or not. */
export async function readLast({ engine }: ToolContext, task: Task, { filter, page: size }: ReadHow): Promise<Reading> {
  const { cursor } = await engine.reads.position(task);
  const page = await task.output.newest({ ...size, from: { offset: 0, skip: 0 }, filter, eager: true });
  await engine.reads.markRead(task, page.next, Boolean(filter) || page.skipped > cursor.offset);
  task.screen?.markRead();
  return {
    output: page.text,
    footer: encodingWords(task.log, page.text),
    empty: filter ? NO_MATCH : "(no output)",
    showsEnd: !filter,
  };
}

export async function readDigest(task: Task, tailLines?: number): Promise<Reading> {
  const { text: output, errors } = await task.output.digest({ tailLines });
  const count = errorCountWords(errors);
  const footer = footerOf(count && `[${count}]`, gapWords(await task.log.gapAt(0)), encodingWords(task.log, output));
  return { output, empty: "(no output)", footer, showsEnd: true, isSummary: true };
}

/** What a notice would say, if much is unread. It leaves the position where it is. */
export async function readSummary({ engine }: ToolContext, task: Task): Promise<Reading | undefined> {
  const { cursor } = await engine.reads.position(task);
  const { more, remaining, next } = await task.output.oldest({ ...SMALL_READ, from: cursor, eager: true });
  if (!more) return undefined;
  const size = resultSize(engine.settings);
  const news = task.facts.hasEnded ? (await engine.notices.endOf(task)).news : undefined;
  const output =
    news?.output ?? (await task.output.foldedTail({ maxLines: size.noticeLines, maxBytes: size.noticeBytes })).text;
  const unread = remaining + next.offset + next.skip - cursor.offset - cursor.skip;
  const caption = news?.form === "digest" ? "A digest:" : "Last lines:";
  const count = errorCountWords(news?.errors);
  const footer = footerOf(
    count && `[${count}]`,
    encodingWords(task.log, output),
    `[${unread} bytes are unread. Call again without wait for them, or with filter or tail.]`,
  );
  return { output, caption, footer, remaining: unread, showsEnd: true, isSummary: true };
}
