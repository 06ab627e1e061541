import { filter, map, merge, type Observable } from "rxjs";
import { awaitedPattern, type Promoter, type Task } from "../../engine/index.ts";
import { isHeadless, type ToolCall, type ToolContext } from "../calls/call.ts";

const LONGEST_MEANT_SECONDS = 3600;

/** Emits whenever a call that is holding the model up should let go, with its command left running. */
export function promotions(context: ToolContext, call: ToolCall, task: Task): Observable<Promoter> {
  const {
    spec,
    facts: { startedAt },
  } = task;
  const { calls, clock } = context.engine;
  // A script expects an exit code, and a model that cannot read tasks would lose the output.
  const mayLetGo = call.isDirect && context.canReadTasks();
  const seconds = context.settings.promoteAfterSeconds;
  // A timeout of over an hour is seldom meant: most often it was given in milliseconds.
  const isWaitingOnPurpose =
    (spec.timeout !== undefined && spec.timeout <= LONGEST_MEANT_SECONDS) || /^\s*sleep\b/.test(spec.command);
  const isTimed = seconds > 0 && mayLetGo && !isWaitingOnPurpose && (!isHeadless(call.ctx) || awaitedPattern(spec));
  const overdue = clock.at(isTimed ? startedAt + seconds * 1000 : Number.POSITIVE_INFINITY);
  const idle = task.states.pipe(
    filter(() => seconds > 0 && mayLetGo && !isHeadless(call.ctx) && task.facts.idling !== undefined),
  );
  return merge(
    calls.track(startedAt, mayLetGo),
    overdue.pipe(map((): Promoter => "timer")),
    idle.pipe(map((): Promoter => "idle")),
  );
}
