import { resultSize, type Task } from "../../engine/index.ts";
import type { Round } from "../../streams/index.ts";
import { noRunAdvice, noRunWords, roundOutput, roundWords } from "../../wording/round.ts";
import { shapeOf } from "../../wording/shape.ts";
import { healthWords } from "../../wording/standing.ts";
import { duration, label, stateWords } from "../../wording/task.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import type { Reply } from "../calls/reply.ts";

/** The output that goes with a verdict. Reading goes on after the round, or at its start if some of it was left out. */
export async function takeRound(
  { engine }: ToolContext,
  call: ToolCall,
  task: Task,
  round: Round,
  movesPosition = true,
): Promise<string> {
  const isAllSaid = round.verdict === "passed" || round.end - round.start <= resultSize(engine.settings).noticeBytes;
  const offset = isAllSaid ? round.end : round.start;
  if (movesPosition && offset > engine.reads.bookmark(task).cursor.offset)
    await engine.reads.markRead(task, { offset, skip: 0 }, true);
  if (call.isDirect) engine.reads.markShown(task, round);
  return roundOutput(round);
}

/** A wait for a verdict on the files as they are. `undefined` if the task ends instead, or is a server that does not reload. */
export async function awaitVerdict(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  ms: number,
  movesPosition: boolean,
): Promise<Reply | undefined> {
  const { engine, messages } = context;
  const startedAt = engine.clock.now();
  const { kind } = await engine.wait.forVerdict(task, { ms, abort: call.signal, messages });
  const facts = kind === "verdict" ? task.facts : await engine.inspect(task);
  const { round, reloads, outage, loggedError } = facts.standing;
  if (facts.hasEnded || !reloads) return undefined;
  const isActing = engine.changes.newest !== undefined && engine.changes.newest.endedAt === undefined;
  const isFresh = facts.standing.isFresh && (kind === "verdict" || !isActing);
  const shape = shapeOf({ ...facts, standing: { ...facts.standing, isFresh } });
  const data = { ...shape, output: round?.text ?? "" };
  const error = loggedError && loggedError.end > engine.reads.bookmark(task).cursor.offset ? loggedError : undefined;
  if ((outage || facts.standing.isBlocked) && call.isDirect) engine.reads.markShown(task, "outage");
  // Asking again about the same round is the way to see its failure again.
  const known = round && call.isDirect && engine.reads.knownFailure(task, round);
  const isKnown = Boolean(known && (known.number !== round.number || !isFresh));
  const taken = round && (await takeRound(context, call, task, round, movesPosition));
  const output = isKnown ? undefined : taken;
  const footer =
    error && `[It has logged an error since:]\n${await takeRound(context, call, task, error, movesPosition)}`;
  const health = healthWords(facts);
  if (round && isFresh)
    return { headline: `${label(task)}: ${roundWords(round, isKnown)}.${health}`, output, footer, data };
  if (round && facts.standing.isOverturned)
    return { headline: `${label(task)}: running.${health}`, advice: `Round ${round.number} had passed.`, footer, data };
  const waited = `no verdict on your last change after ${duration(engine.clock.now() - startedAt)}`;
  const why = isActing ? "your command is still running" : facts.hasRun ? "it is still working" : "it has not started";
  const stale =
    { verdict: noRunWords(facts), late: `${waited}: ${why}` }[kind as string] ??
    "no verdict yet: the user interrupted the wait";
  const older = round
    ? `The older verdict: ${roundWords({ ...round, summary: undefined }, isKnown)}.`
    : "It has had no round yet.";
  const advice = [older, kind === "verdict" && noRunAdvice(facts)];
  return { headline: `${label(task)}: ${stateWords(facts)}, ${stale}.${health}`, advice, output, footer, data };
}
