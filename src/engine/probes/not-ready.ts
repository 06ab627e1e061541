import { existsSync } from "node:fs";
import {
  concat,
  distinctUntilChanged,
  EMPTY,
  finalize,
  ignoreElements,
  map,
  NEVER,
  type Observable,
  type OperatorFunction,
  of,
  pipe,
  switchMap,
  tap,
} from "rxjs";
import type { NotReady } from "../task/events.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";

/**
 * Keeps the cause that its source last gave in the task's state, until the source gives another or `undefined`, or is
 * unsubscribed from. The task counts as blocked once `patience` emits. A task that ends keeps its last cause.
 */
export function recordNotReady(
  task: Task,
  patience: (cause: NotReady) => Observable<unknown>,
): OperatorFunction<NotReady | undefined, never> {
  const hold = (cause: NotReady): Observable<never> =>
    concat(of(false), patience(cause).pipe(map(() => true)), NEVER).pipe(
      tap((isBlocked) => task.dispatch({ type: "notReady", cause, isBlocked })),
      finalize(() => hasExited(task.state) || task.dispatch({ type: "causeGone", cause })),
      ignoreElements(),
    );
  return pipe(
    distinctUntilChanged((a, b) => JSON.stringify(a) === JSON.stringify(b)),
    switchMap((cause) => (cause ? hold(cause) : EMPTY)),
  );
}

/** `folder` is where its server works, if that is known. */
export const deletedFolder = (task: Task, folder = task.spec.cwd): NotReady | undefined =>
  task.location || existsSync(folder) ? undefined : { kind: "folder-deleted", folder };
