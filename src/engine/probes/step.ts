import { activityOf, findListeners, workersOf } from "../task/inspect.ts";
import type { Task } from "../task/task.ts";

/** These only wait for the next change. A shell loop starts one after each run, and bundlers keep esbuild running. */
const AWAITS_CHANGE = /^(?:inotifywait|fswatch|entr|watchman-wait|esbuild)$/;

/** Tells whether a process that the task started after a given time is still running. A server that listens is done. */
export function stepProbe(task: Task): (since: number) => Promise<boolean> {
  // Windows gives no start times, and a look there is slow.
  let isUndated = false;
  return async (since) => {
    const activity = isUndated ? undefined : await activityOf(task);
    if (!activity) return false;
    isUndated = activity.processes.some(({ startedAt }) => startedAt === undefined);
    const steps = workersOf(activity).filter(
      ({ name, startedAt = 0 }) => startedAt > since && !AWAITS_CHANGE.test(name),
    );
    if (steps.length === 0) return false;
    return !(await findListeners(task)).some(({ pid }) => steps.some((step) => step.pid === pid));
  };
}
