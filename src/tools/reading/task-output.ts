import { mayReload, type Pattern, type Task } from "../../engine/index.ts";
import { codeOf } from "../../streams/errors.ts";
import { SLOW_REGEX } from "../../streams/text/line-matcher.ts";
import { earlyEndWords } from "../../wording/early-end.ts";
import { logLimitWords, lostOutputWords, unavailableWords } from "../../wording/log.ts";
import { waitingWords } from "../../wording/prompt.ts";
import { doubtWords, staleRoundWords } from "../../wording/round.ts";
import { shapeOf } from "../../wording/shape.ts";
import { idlingWords } from "../../wording/standing.ts";
import {
  alreadyAppeared,
  appeared,
  heldOutputWords,
  matchedLine,
  mayHaveAppeared,
  neverAppeared,
  notYetAppeared,
} from "../../wording/start.ts";
import { label, stateAndTime } from "../../wording/task.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import { footerOf, type Reply } from "../calls/reply.ts";
import type { Arguments } from "../definitions.ts";
import { markEndShown, takeAnswer } from "./answer.ts";
import { digestUnlessShown, missingReason } from "./failure.ts";
import {
  type ReadHow,
  type Reading,
  readDigest,
  readFolded,
  readFromLine,
  readLast,
  readSummary,
  readUnread,
} from "./read.ts";
import { awaitVerdict } from "./verdict.ts";

const WAITED_ON_SERVER = "wait waits for a server's end. Use waitFor for a line; only one that reloads gives verdicts.";

/** The arguments, checked, for one task or several. */
export interface OutputRequest extends Omit<Arguments<"bash_output">, "filter">, Omit<ReadHow, "eager"> {
  readonly pattern: Pattern | undefined;
  readonly ms: number;
  /** Takes the place of every other way to read. */
  readonly reader?: () => Promise<Reading>;
}

interface Waited {
  readonly words?: string | undefined;
  /** The line that matched, or "" if the match spans lines. */
  readonly match?: string;
  /** The wait ran its course without finding the pattern. */
  readonly isMissed?: boolean;
}

async function waitOn(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  ms: number,
  pattern?: Pattern,
): Promise<Waited> {
  const { engine, messages } = context;
  const startedAt = engine.clock.now();
  const sizeBefore = task.log.written();
  const { offset } = (await engine.reads.position(task).catch(() => engine.reads.bookmark(task))).cursor;
  const found = await engine.wait.forOutput(task, pattern, offset, { ms, abort: call.signal, messages });
  const waited = engine.clock.now() - startedAt;
  if (found.kind === "aborted" || found.kind === "message") return { words: "The user interrupted the wait." };
  if (!pattern) return { words: found.kind === "late" && task.spec.server ? WAITED_ON_SERVER : undefined };
  if (found.kind !== "matched") {
    const missed = found.kind === "ended" ? neverAppeared(pattern) : notYetAppeared(pattern, waited);
    return { words: offset > 0 ? `${missed} Only unread output was searched.` : missed, isMissed: true };
  }
  const age = found.isOld ? ", but in output older than your last change" : "";
  const words = found.end <= sizeBefore ? alreadyAppeared(pattern) : appeared(pattern, waited);
  return { words: `${words}${age}.`, match: found.line ?? "" };
}

async function read(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  request: OutputRequest,
  eager: boolean,
): Promise<Reading> {
  const { fromLine, digest, tail, latest, filter, page, ms } = request;
  const how = { filter, eager, page: { ...page, maxLines: Math.min(tail ?? page.maxLines, page.maxLines) } };
  if (request.reader) return request.reader();
  if (fromLine) return readFromLine(task, fromLine, how);
  if (digest) return readDigest(task, tail);
  if (tail) return readLast(context, task, how);
  if (task.screen?.isFullScreen && !filter) return { ...(await takeAnswer(context, call, task)), showsEnd: true };
  if (ms === 0 || !call.isDirect || latest || filter) return readUnread(context, task, Boolean(latest), how);
  return (await readSummary(context, task)) ?? readFolded(context, task, how);
}

export async function taskOutput(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  request: OutputRequest,
): Promise<Reply> {
  const { latest, fromLine, digest, tail, filter, pattern, ms } = request;
  const isPlain = !(latest || fromLine || digest || tail || filter || request.reader);
  const startedAt = context.engine.clock.now();
  const verdict =
    ms > 0 && !pattern && mayReload(task.spec) ? await awaitVerdict(context, call, task, ms, isPlain) : undefined;
  if (verdict && isPlain) return verdict;
  const waited =
    ms > 0 && !verdict ? await waitOn(context, call, task, startedAt + ms - context.engine.clock.now(), pattern) : {};
  const facts = await context.engine.inspect(task);
  const headline = verdict?.headline ?? `${label(task)}: ${stateAndTime(facts)}.`;
  const shape = verdict?.data ?? shapeOf(facts);
  try {
    const isTold = context.engine.reads.bookmark(task).toldAt !== undefined;
    const reading = await read(context, call, task, request, waited.match !== undefined);
    const { output, caption, remaining, showsEnd } = reading;
    // Whoever pages on through a failure that they were told of needs no second digest.
    const mayLackReason = call.isDirect && !reading.isSummary && (!isTold || ms > 0 || latest || Boolean(tail));
    const reason = verdict
      ? facts.standing.round && digestUnlessShown(facts.standing.round, output)
      : mayLackReason && (await missingReason(task, facts, output));
    const advice = [
      ...[waited.words ?? verdict?.advice].flat(),
      (reading.isSummary || reading.isFolded) && matchedLine(waited.match, output),
      logLimitWords(task),
      lostOutputWords(task),
      !isTold && showsEnd && earlyEndWords(facts, output),
      !isTold && showsEnd && doubtWords(facts),
      showsEnd && waitingWords(task.facts, output),
      !output && task.log.written() === 0 && heldOutputWords(task.facts),
      !verdict && staleRoundWords(facts),
      facts.idling && `It ${idlingWords(facts.idling, facts)}.`,
    ];
    if (facts.idling && showsEnd && call.isDirect) context.engine.reads.markShown(task, "idling");
    // Whoever filters a finished task's output to its end has had what they wanted of it.
    if (showsEnd || reason || (filter && !remaining && !fromLine)) markEndShown(context, call, task, facts);
    return {
      headline,
      advice,
      caption,
      output: output || reading.empty,
      footer: footerOf(reading.footer, reason),
      data: { ...shape, output, remaining_bytes: remaining || undefined },
    };
  } catch (error) {
    if (codeOf(error) === SLOW_REGEX) throw error;
    const output = unavailableWords(error);
    const advice = pattern && waited.isMissed ? mayHaveAppeared(pattern) : waited.words;
    return { headline, advice, output, data: { ...shape, output: "" }, isError: true };
  }
}
