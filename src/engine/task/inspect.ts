import { concatMap, defer, endWith, filter, map, type Observable, repeat, take, takeUntil } from "rxjs";
import type { Listener } from "../../process/execution.ts";
import { isAlive } from "./state.ts";
import type { Task } from "./task.ts";

const CPU_SAMPLE_MS = 400;
/** More than a watcher spends on polling for changes. */
export const BUSY_CPU_SECONDS = 0.05;

/** Looks up the sockets that a task listens on, a debugger's aside, and records all its ports in its state. */
export async function findListeners(task: Task): Promise<Listener[]> {
  const all = (isAlive(task.state) && (await task.execution?.listeners())) || [];
  const [served, debuggers] = [all.filter((one) => !one.isDebugger), all.filter((one) => one.isDebugger)];
  // A server's port may be held for it by a process that is not the task's, such as Docker.
  const { ready, isPortClosed } = task.state;
  const held = ready?.port !== undefined && !isPortClosed && served.length === 0 ? [ready.port] : [];
  const ports = [...served.map(({ port }) => port), ...held];
  task.dispatch({
    type: "inspected",
    ports: ports.length > 0 || task.spec.server ? ports : debuggers.map(({ port }) => port),
  });
  return served;
}

export const findPorts = (task: Task): Promise<readonly number[]> => findListeners(task).then(() => task.state.ports);

/** Looks up whether a task's processes are suspended, and records that. Nothing tells us when they are. */
export async function checkSuspended(task: Task): Promise<void> {
  if (task.state.phase !== "running" || task.execution?.isNeverSuspended) return;
  const activity = await task.execution?.activity().catch(() => undefined);
  task.dispatch({ type: "inspected", isSuspended: activity?.isSuspended ?? false });
}

export const cpuSeconds = async (task: Task): Promise<number | undefined> =>
  (await task.execution?.activity().catch(() => undefined))?.cpuSeconds;

/** Whether the task uses CPU in the next 400 ms. A drop in its total means that processes have come and gone. */
export const isBusy = (task: Task): Observable<boolean> =>
  defer(() => cpuSeconds(task)).pipe(
    concatMap((before = 0) =>
      task.clock.after(CPU_SAMPLE_MS).pipe(
        concatMap(() => cpuSeconds(task)),
        map((now = 0) => Math.abs(now - before) > BUSY_CPU_SECONDS - 0.001),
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
