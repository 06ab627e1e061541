import { checkedPattern, mayReload, type Pattern, type Task } from "../engine/index.ts";
import { codeOf, messageOf } from "../streams/errors.ts";
import { regexMatcher, SLOW_REGEX } from "../streams/text/line-matcher.ts";
import { logLimitWords, lostOutputWords } from "../wording/log.ts";
import { waitingWords } from "../wording/prompt.ts";
import { staleRoundWords } from "../wording/round.ts";
import { shapeOf } from "../wording/shape.ts";
import {
  appeared,
  heldOutputWords,
  matchedLine,
  mayHaveAppeared,
  neverAppeared,
  notYetAppeared,
} from "../wording/start.ts";
import { label, stateAndTime } from "../wording/task.ts";
import { checkAtMostOne, checkCount, type ToolCall, type ToolContext, taskOf, waitMs } from "./calls/call.ts";
import { footerOf, type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { markEndShown, takeAnswer } from "./reading/answer.ts";
import { digestUnlessShown, missingReason } from "./reading/failure.ts";
import {
  type ReadHow,
  type Reading,
  readDigest,
  readFolded,
  readFromLine,
  readLast,
  readSummary,
  readUnread,
} from "./reading/read.ts";
import { awaitVerdict } from "./reading/verdict.ts";

type Args = Arguments<"bash_output">;

const DEFAULT_WAIT_SECONDS = 30;
const WAITED_ON_SERVER = "wait waits for a server's end. Use waitFor for a line; only one that reloads gives verdicts.";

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
  return { words: `${appeared(pattern, waited)}${age}.`, match: found.line ?? "" };
}

async function read(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  args: Args,
  how: ReadHow,
  hasWaited: boolean,
): Promise<Reading> {
  if (args.fromLine) return readFromLine(task, args.fromLine, how.filter);
  if (args.digest) return readDigest(task);
  if (args.tail) return readLast(context, task, args.tail, how);
  if (task.screen?.isFullScreen && !how.filter) return { ...(await takeAnswer(context, call, task)), showsEnd: true };
  if (!hasWaited || !call.isDirect || args.latest || how.filter)
    return readUnread(context, task, Boolean(args.latest), how);
  return (await readSummary(context, task)) ?? readFolded(context, task, how);
}

export async function bashOutput(context: ToolContext, call: ToolCall, args: Args): Promise<Result> {
  const { latest, fromLine, digest, tail } = args;
  checkAtMostOne({ latest, fromLine, digest, tail });
  checkAtMostOne({ filter: args.filter, digest });
  checkCount("fromLine", fromLine);
  checkCount("tail", tail);
  const pattern = checkedPattern(args);
  const ms = args.wait || pattern ? waitMs(args.wait || DEFAULT_WAIT_SECONDS) : 0;
  const filter = args.filter ? regexMatcher(args.filter, "filter") : undefined;
  const task = taskOf(context, args.id);

  const isPlain = !(latest || fromLine || digest || tail || filter);
  const startedAt = context.engine.clock.now();
  const verdict =
    ms > 0 && !pattern && mayReload(task.spec) ? await awaitVerdict(context, call, task, ms, isPlain) : undefined;
  if (verdict && isPlain) return reply(verdict);
  const waited =
    ms > 0 && !verdict ? await waitOn(context, call, task, startedAt + ms - context.engine.clock.now(), pattern) : {};
  const facts = await context.engine.inspect(task);
  const headline = verdict?.headline ?? `${label(task)}: ${stateAndTime(facts)}.`;
  const shape = verdict?.data ?? shapeOf(facts);
  try {
    const isTold = context.engine.reads.bookmark(task).toldAt !== undefined;
    const reading = await read(context, call, task, args, { filter, eager: waited.match !== undefined }, ms > 0);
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
      showsEnd && waitingWords(task.facts, output),
      !output && task.log.written() === 0 && heldOutputWords(task.facts),
      !verdict && staleRoundWords(facts),
    ];
    if (showsEnd || reason) markEndShown(context, call, task, facts);
    return reply({
      headline,
      advice,
      caption,
      output: output || reading.empty,
      footer: footerOf(reading.footer, reason),
      data: { ...shape, output, remaining_bytes: remaining || undefined },
    });
  } catch (error) {
    if (codeOf(error) === SLOW_REGEX) throw error;
    const output = `log unavailable: ${messageOf(error)}`;
    const advice = pattern && waited.isMissed ? mayHaveAppeared(pattern) : waited.words;
    return reply({ headline, advice, output, data: { ...shape, output: "" }, isError: true });
  }
}
