import { elementAt, firstValueFrom, race } from "rxjs";
import { NOTHING_TO_STOP, STOPPED, type StopReport } from "../../process/execution.ts";
import { messageOf } from "../../streams/errors.ts";
import { debugTask, type EngineContext } from "../context.ts";
import type { Kill, StopResult } from "../task/events.ts";
import { hasExited, isDisconnected, type TaskState } from "../task/state.ts";
import type { Task } from "../task/task.ts";

const END_AFTER_KILL_MS = 3000;
const TICK_MS = 100;
/** Beyond the grace. A remote host that does not answer must not keep Pi from exiting. */
const SESSION_END_MARGIN_MS = 4000;
const DEBUG_OUTCOMES = { stopped: "stopped", survived: "survived", missed: "gone", failed: "failed" };

export interface StopOptions extends Kill {
  /** Sent first. Default: SIGTERM. */
  readonly signal?: NodeJS.Signals | undefined;
  /** Also reach processes that detached themselves on purpose. */
  readonly daemons?: boolean;
  readonly maxGraceMs?: number;
}

/** Stops the command, or what it left behind, and waits for the task's end. Rejects if it cannot be reached. */
export async function stopTask(context: EngineContext, task: Task, options: StopOptions): Promise<StopReport> {
  const { reason, detail, signal = "SIGTERM", daemons = false, maxGraceMs = Number.POSITIVE_INFINITY } = options;
  const { clock } = context;
  debugTask(context, task, "kill-request", { reason });
  const isLaunching = (state: TaskState): boolean => state.phase === "waiting" && state.isLaunching;
  if (isLaunching(task.state))
    await firstValueFrom(
      task.when((state) => !isLaunching(state)),
      { defaultValue: 0 },
    );
  // Many programs skip their clean-up at a second SIGTERM, so only SIGKILL overtakes a stop that is under way.
  while (signal !== "SIGKILL" && task.state.stopsUnderWay > 0 && !task.state.isAbandoned) {
    const finished = task.when(({ stopsUnderWay }) => stopsUnderWay === 0);
    if (!(await firstValueFrom(finished, { defaultValue: undefined }))) break;
  }

  const { execution, state } = task;
  const kill = { reason, detail };
  const graceMs = Math.min(maxGraceMs, context.settings.killGraceSeconds * 1000);
  let result: StopResult = "failed";
  let failure: string | undefined;
  let report = hasExited(state) ? NOTHING_TO_STOP : STOPPED;
  task.dispatch({ type: "stopRequested", kill, at: clock.now() });
  try {
    report =
      (await execution?.stop({ signal, graceMs, daemons, reason: hasExited(state) ? undefined : reason })) ?? report;
    result = report.survivors.length > 0 ? "survived" : report.found ? "stopped" : "missed";
  } catch (error) {
    failure = messageOf(error);
    throw error;
  } finally {
    debugTask(context, task, "kill", { reason, outcome: DEBUG_OUTCOMES[result] });
    task.dispatch({ type: "stopFinished", kill, result, failure, at: clock.now() });
  }
  // Counted in ticks, since one timer could run out while Pi is suspended, with the end there to be read.
  const timeUp = clock.every(TICK_MS).pipe(elementAt(END_AFTER_KILL_MS / TICK_MS - 1));
  await firstValueFrom(race(task.ended, timeUp), { defaultValue: undefined });
  return report;
}

/** Stops the tasks side by side, and waits only so long. Resolves to those of which nothing was there to stop. */
export async function stopAtSessionEnd(context: EngineContext, tasks: readonly Task[]): Promise<Set<Task>> {
  const alreadyGone = new Set<Task>();
  const stops = tasks.map(async (task) => {
    if (!(await stopTask(context, task, { reason: "session ended" })).found) alreadyGone.add(task);
  });
  const patienceMs = context.settings.killGraceSeconds * 1000 + SESSION_END_MARGIN_MS;
  await context.clock.firstWithin(patienceMs, Promise.allSettled(stops));
  return alreadyGone;
}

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
  by: "model" | "user",
  signal: KillSignal = "TERM",
): Promise<KillResult> {
  const reason = by === "model" ? "killed by agent" : "killed by user";
  const wasRunning = !hasExited(task.state) || isDisconnected(task.state);
  const countCall = (change: 1 | -1): void => {
    if (by === "model") context.attention.dispatch({ type: "killWaiting", task, change });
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
