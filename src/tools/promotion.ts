import { map, merge, type Observable } from "rxjs";
import type { Promoter, Task } from "../streams/task/index.ts";
import { isHeadless, type ToolCall, type ToolContext } from "./call.ts";

/** Emits whenever a call that is holding the model up should let go, with its command left running. */
export function promotions(context: ToolContext, call: ToolCall, { spec, state }: Task): Observable<Promoter> {
  const { calls, clock } = context.engine;
  // A script expects an exit code, and a model that cannot read tasks would lose the output.
  const mayLetGo = call.isDirect && context.canReadTasks();
  const seconds = context.settings.promoteAfterSeconds;
  const isWaitingOnPurpose = spec.timeout !== undefined || /^\s*sleep\b/.test(spec.command);
  const isTimed = seconds > 0 && mayLetGo && !isWaitingOnPurpose && (!isHeadless(call.ctx) || spec.waitFor);
  const overdue = clock.at(isTimed ? state.startedAt + seconds * 1000 : Number.POSITIVE_INFINITY);
  return merge(calls.track(state.startedAt, mayLetGo), overdue.pipe(map((): Promoter => "timer")));
}
