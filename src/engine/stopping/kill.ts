import type { KillReason, StopReport } from "../../process/execution.ts";
import { messageOf } from "../../streams/errors.ts";
import type { EngineContext } from "../context.ts";
import { hasExited, isDisconnected } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { stopTask } from "./stop.ts";

export const KILL_SIGNALS = ["TERM", "INT", "KILL"] as const;
export type KillSignal = (typeof KILL_SIGNALS)[number];

/** `isGone`: nothing of the task is left. `wasRunning`: the command itself was there to stop. */
export type KillResult =
  | { readonly isGone: boolean; readonly wasRunning: boolean; readonly report: StopReport }
  | { readonly isGone: false; readonly error: string };

/** A kill that someone asked for by name. It is the only kind that goes on to daemons. */
export async function killTask(
  context: EngineContext,
  task: Task,
  reason: KillReason,
  signal: KillSignal = "TERM",
): Promise<KillResult> {
  const wasRunning = !hasExited(task.state) || isDisconnected(task.state);
  const countCall = (change: 1 | -1): void => {
    if (reason === "killed by agent") context.attention.dispatch({ type: "killWaiting", task, change });
  };
  countCall(1);
  try {
    task.execution?.checkSignal?.(`SIG${signal}`);
    const report = await stopTask(context, task, { reason, signal: `SIG${signal}`, daemons: true });
    return { isGone: report.survivors.length === 0, wasRunning, report };
  } catch (error) {
    return { isGone: false, error: messageOf(error) };
  } finally {
    countCall(-1);
  }
}
