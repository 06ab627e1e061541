// A task as its files show it. It has the same facts as any other, and nothing follows it.

import { NEVER } from "rxjs";
import { type Execution, NOTHING_TO_STOP, type Outcome } from "../../process/execution.ts";
import { UNSEEN } from "../../process/executions/supervision.ts";
import type { EngineContext } from "../context.ts";
import type { Launched, Listing } from "../task/events.ts";
import type { Task } from "../task/task.ts";

export type Reader = Pick<EngineContext, "root" | "sessionId" | "platform" | "clock">;

export interface End {
  readonly outcome: Outcome;
  readonly at: number;
  readonly hasLeftovers?: boolean | undefined;
  readonly restarts?: number | undefined;
  readonly hasGivenUp?: boolean | undefined;
  readonly wasSentSigkill?: boolean | undefined;
}

export const NO_PROCESS: Execution = {
  ...UNSEEN,
  pid: undefined,
  events: NEVER,
  signal: async () => {},
  stop: async () => NOTHING_TO_STOP,
  dispose() {},
};

/** Gives a new task the events that its files tell of. One that still waits has no `launched`. */
export function replay(task: Task, listing: Listing, launched: Launched | undefined, at: number, end?: End): Task {
  task.dispatch({ type: "listed", id: task.id, listing });
  if (launched) task.dispatch({ type: "launched", launched, at });
  if (end) replayEnd(task, end);
  return task;
}

export function replayEnd(task: Task, { outcome, at, hasLeftovers = false, restarts, ...end }: End): void {
  if (restarts) task.dispatch({ type: "respawned", restarts, logOffset: 0, at });
  if (end.hasGivenUp) task.dispatch({ type: "gaveUp" });
  if (end.wasSentSigkill) task.dispatch({ type: "sentSigkill" });
  task.dispatch({ type: "exit", outcome, at: Math.max(task.state.startedAt, at) });
  task.dispatch({ type: "drained", hasLeftovers });
  if (!hasLeftovers) task.dispatch({ type: "closed", at });
}
