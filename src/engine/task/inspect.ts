import { concatMap, defer, endWith, filter, map, type Observable, repeat, take, takeUntil } from "rxjs";
import type { Activity, Listener } from "../../process/execution.ts";
import { isAlive } from "./state.ts";
import type { Task } from "./task.ts";

const CPU_SAMPLE_MS = 400;
/** More than a watcher spends on polling for changes, in one sample. */
export const BUSY_CPU_SECONDS = 0.05;

/**
 * Looks up the sockets that a task listens on, a debugger's aside, and records all its ports in its state.
 * `undefined` where sockets cannot be seen.
 */
export async function seeListeners(task: Task): Promise<Listener[] | undefined> {
  const seen = isAlive(task.state) && task.execution ? await task.execution.listeners().catch(() => undefined) : [];
  const all = seen ?? [];
  const [served, debuggers] = [all.filter((one) => !one.isDebugger), all.filter((one) => one.isDebugger)];
  // A server's port may be held for it by a process that is not the task's, such as Docker.
  const { ready, isPortClosed } = task.state;
  const held = ready?.port !== undefined && !isPortClosed && served.length === 0 ? [ready.port] : [];
  const ports = [...served.map(({ port }) => port), ...held];
  task.dispatch({
    type: "inspected",
    ports: ports.length > 0 || task.spec.server ? ports : debuggers.map(({ port }) => port),
  });
  return seen && served;
}

export const findListeners = async (task: Task): Promise<Listener[]> => (await seeListeners(task)) ?? [];

/** Looks up whether a task's processes are suspended, and records that. Nothing tells us when they are. */
async function checkSuspended(task: Task): Promise<void> {
  if (task.state.phase !== "running" || task.execution?.isNeverSuspended) return;
  const activity = await activityOf(task);
  task.dispatch({ type: "inspected", isSuspended: activity?.isSuspended ?? false });
}

/** `undefined` where the task's processes cannot be seen. */
export const activityOf = async (task: Task): Promise<Activity | undefined> =>
  task.execution?.activity().catch(() => undefined);
/** Looks at what no event tells us. What cannot be looked at stays as it was last seen. */
export async function inspect(task: Task): Promise<void> {
  await Promise.allSettled([findListeners(task), checkSuspended(task)]);
}

export const cpuSeconds = async (task: Task): Promise<number | undefined> => (await activityOf(task))?.cpuSeconds;

/** A loop that polls starts one `sleep` after another. */
export const workersOf = ({ processes }: Activity): Activity["processes"] =>
  processes.filter(({ name }) => !/^sleep(\.exe)?$/.test(name));

/**
 * Whether a task did any work between two looks at it. CPU time alone would miss short processes, whose time macOS and
 * Windows forget, and a process that a loaded machine keeps waiting.
 */
export function hasWorked(before: Activity, now: Activity, elapsedMs: number): boolean {
  const pollingSeconds = BUSY_CPU_SECONDS * Math.max(1, elapsedMs / CPU_SAMPLE_MS);
  if (now.cpuSeconds - before.cpuSeconds > pollingSeconds - 0.001) return true;
  const earlier = new Map(workersOf(before).map((one) => [one.pid, one]));
  const workers = workersOf(now);
  if (workers.length !== earlier.size || workers.some(({ pid }) => !earlier.has(pid))) return true;
  return workers.some((one) => one.isRunnable && earlier.get(one.pid)?.isRunnable);
}

/** Whether the task does any work in the next 400 ms. */
export const isBusy = (task: Task): Observable<boolean> =>
  defer(() => activityOf(task)).pipe(
    concatMap((before) =>
      task.clock.after(CPU_SAMPLE_MS).pipe(
        concatMap(() => activityOf(task)),
        map((now) => before !== undefined && now !== undefined && hasWorked(before, now, CPU_SAMPLE_MS)),
      ),
    ),
  );

/** Emits once the task has stopped using CPU, or after `mostMs`. */
export const cpuIdle = (task: Task, mostMs = Number.POSITIVE_INFINITY): Observable<unknown> =>
  isBusy(task).pipe(
    repeat(),
    filter((busy) => !busy),
    takeUntil(task.clock.after(mostMs)),
    endWith(0),
    take(1),
  );
