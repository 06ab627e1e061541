import { distinctUntilChanged, EMPTY, filter, map, switchMap, tap } from "rxjs";
import { debugTask } from "../context.ts";
import { isService, type TaskSettings } from "../task/spec.ts";
import { hasEnded, hasExited, isDisconnected } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, stop } from "./policy.ts";

/** The limit of a task that is being listed. One that is promoted past the default limit gets it from now. */
export function timeLimitOf({ spec, runtimeMs, state }: Task, settings: TaskSettings): number | undefined {
  const fallback = isService(spec) || hasEnded(state) ? 0 : settings.defaultTimeoutSeconds;
  if (spec.timeout || fallback === 0) return spec.timeout;
  return runtimeMs >= fallback * 1000 ? Math.ceil(runtimeMs / 1000) + fallback : fallback;
}

/** Stops a command that is still running at its time limit. A detached task's wrapper does that itself. */
export const deadline: Policy = (task, context) =>
  task.states.pipe(
    filter(({ phase }) => phase !== "waiting"),
    map(({ limitSeconds }) => limitSeconds),
    distinctUntilChanged(),
    switchMap((seconds) => {
      if (!seconds || task.poolId) return EMPTY;
      const dueAt = task.state.startedAt + seconds * 1000;
      task.execution?.enforceDeadline(dueAt - context.clock.now());
      return context.clock.at(dueAt).pipe(
        filter(() => !hasExited(task.state) || isDisconnected(task.state)),
        tap(() => debugTask(context, task, "deadline", { seconds })),
      );
    }),
    // Pi's own bash gives a foreground command no grace.
    map(() => stop({ reason: "timed out", signal: task.isListed ? "SIGTERM" : "SIGKILL" })),
  );
