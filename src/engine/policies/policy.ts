import type { Observable } from "rxjs";
import type { AttentionEvent } from "../attention/attention.ts";
import type { EngineContext } from "../context.ts";
import type { StopOptions } from "../stopping/stop.ts";
import type { TaskEvent } from "../task/events.ts";
import type { Task } from "../task/task.ts";

/** What a policy wants done to its task. `apply.ts` does it. */
export type Effect =
  | ({ readonly type: "stop" } & StopOptions)
  | { readonly type: "drain" }
  /** Changes the task's state. */
  | { readonly type: "record"; readonly event: TaskEvent }
  /** Changes what the model is due to hear. */
  | { readonly type: "tell"; readonly event: AttentionEvent };

/** One rule that the engine applies to a task: from its states, and perhaps its log, to effects. */
export type Policy = (task: Task, context: EngineContext) => Observable<Effect>;

export const stop = (options: StopOptions): Effect => ({ type: "stop", ...options });
export const record = (event: TaskEvent): Effect => ({ type: "record", event });
export const tell = (event: AttentionEvent): Effect => ({ type: "tell", event });
