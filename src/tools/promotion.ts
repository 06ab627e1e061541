import { map, merge, type Observable } from "rxjs";
import type { Promoter } from "../streams/task/calls.ts";
import type { TaskSpec } from "../streams/task/spec.ts";
import { after } from "../streams/time.ts";
import { isHeadless, type ToolCall, type Workbench } from "./call.ts";

/** Emits whenever a call that is holding the model up should let go, with its command left running. */
export function promotions(bench: Workbench, call: ToolCall, spec: TaskSpec, startedAt: number): Observable<Promoter> {
  // A script expects an exit code, and a model that cannot read tasks would lose the output.
  const mayLetGo = call.isDirect && bench.canReadTasks();
  const seconds = bench.settings.promoteAfterSeconds;
  const isWaitingOnPurpose = spec.timeout !== undefined || /^\s*sleep\b/.test(spec.command);
  const isTimed = seconds > 0 && mayLetGo && !isWaitingOnPurpose && (!isHeadless(call.ctx) || spec.waitFor);
  const overdue = after(isTimed ? startedAt + seconds * 1000 - Date.now() : Number.POSITIVE_INFINITY);
  return merge(bench.session.calls.track(startedAt, mayLetGo), overdue.pipe(map((): Promoter => "timer")));
}
