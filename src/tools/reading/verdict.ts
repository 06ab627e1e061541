import { logRangeOfChange, resultSize, type Task } from "../../engine/index.ts";
import type { Round } from "../../streams/index.ts";
import { roundOutput, roundWords, silenceWords } from "../../wording/round.ts";
import { shapeOf } from "../../wording/shape.ts";
import { duration, label, portWords, stateWords } from "../../wording/task.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import { newestRound, type Reply, roundShape } from "../calls/reply.ts";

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

/** Whether a server is up, where the round does not say. */
function listeningWords({ state: { outage, isPortClosed, ready } }: Task, round: Round | undefined): string {
  if (outage || isPortClosed) return " It is not listening.";
  return ready?.port && round?.verdict !== "passed" ? ` It is ${portWords([ready.port])}.` : "";
}

/** Why there is no verdict on the last change. */
function staleWords({ engine }: ToolContext, task: Task, sign: string, ms: number): string {
  const { last, lastEdit, underWay } = engine.attention.state.changes;
  if (sign === "aborted" || sign === "message") return "no verdict yet: the user interrupted the wait";
  if (sign !== "verdict") {
    const why =
      underWay.size > 0
        ? "your command is still running"
        : task.execution
          ? "it is still working"
          : "it has not started";
    return `no verdict on your last change after ${duration(ms)}: ${why}`;
  }
  return `no rebuild since your last ${last === lastEdit ? "edit" : "command"}`;
}

/** A wait on a watcher: its verdict on the model's last change. `undefined` if the task ends instead. */
export async function awaitVerdict(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  ms: number,
  movesPosition: boolean,
): Promise<Reply | undefined> {
  const { engine, messages } = context;
  const startedAt = engine.clock.now();
  const found = await engine.wait.forVerdict(task, { ms, abort: call.signal, messages });
  const { state } = task;
  if (task.facts.hasEnded) return undefined;
  // At the time limit a round may have ended, though the task never came to rest.
  const isFreshAnyway = found.kind === "late" && !state.openRound && newestRound(engine, task)?.fresh === true;
  const { round, fresh } = found.kind === "verdict" ? found : { round: state.round, fresh: isFreshAnyway };
  const data = { ...shapeOf(task.facts), output: round?.text ?? "", round: roundShape({ round, fresh }) };
  const down = listeningWords(task, round);
  if (state.outage && call.isDirect) engine.reads.markShown(task, "outage");
  const output = round && (await takeRound(context, call, task, round, movesPosition));
  if (round && fresh) return { headline: `${label(task)}: ${roundWords(round)}.${down}`, output, data };

  const { lastEdit } = engine.attention.state.changes;
  const followsEdit =
    found.kind === "verdict" && lastEdit && round && round.start >= logRangeOfChange(lastEdit, task).from;
  const older = round && `The older verdict${followsEdit ? ", from after your last edit" : ""}: ${roundWords(round)}.`;
  const stale = staleWords(context, task, found.kind, engine.clock.now() - startedAt);
  const headline = `${label(task)}: ${stateWords(task.facts)}, ${stale}.${down}`;
  return {
    headline,
    advice: [
      older ?? "It has had no round yet.",
      found.kind === "verdict" && !followsEdit && lastEdit && silenceWords(Boolean(task.spec.server), round),
    ]
      .filter(Boolean)
      .join(" "),
    output,
    data,
  };
}
