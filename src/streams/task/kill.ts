import { messageOf } from "../errors.ts";
import type { KillReason } from "../process/execution.ts";
import { oneLine } from "../text/clean.ts";
import type { Task } from "./task.ts";
import { killWords, label, stateWords } from "./words.ts";

export const KILL_SIGNALS = ["TERM", "INT", "KILL"] as const;
export type KillSignal = (typeof KILL_SIGNALS)[number];

export interface KillResult {
  /** Nothing of the task is left. */
  readonly gone: boolean;
  readonly text: string;
}

/** A kill that someone asked for by name. It is the only kind that goes on to daemons. */
export async function killTask(task: Task, reason: KillReason, signal: KillSignal = "TERM"): Promise<KillResult> {
  const wasAlive = !task.status.exiting || task.status.state.kind === "disconnected";
  try {
    const report = await task.stop(reason, { signal: `SIG${signal}`, daemons: true });
    return { gone: report.survivors.length === 0, text: killWords(task, wasAlive, report) };
  } catch (error) {
    const state = stateWords(task.status.state);
    const cause = oneLine(messageOf(error), 400);
    return { gone: false, text: `${label(task)} could not be stopped and reads ${state}: ${cause}. Try again later.` };
  }
}
