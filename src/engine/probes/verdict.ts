import { concatMap, defer, EMPTY, type Observable, switchMap, take, takeUntil } from "rxjs";
import type { EngineContext } from "../context.ts";
import { standingOf } from "../task/standing.ts";
import type { Task } from "../task/task.ts";
import { endsAs } from "./await-task.ts";

/** Emits once a watcher has shown what it makes of the files as they are, after the model's actions that are under way. */
export function verdictKnown(task: Task, { changes }: EngineContext): Observable<{ kind: "verdict" }> {
  const settles = defer(() => changes.look(task)).pipe(
    concatMap(() =>
      task.when(
        (state) =>
          !standingOf(task.spec, state).isPending &&
          Boolean(state.round ?? state.chatter ?? state.freshness.changes[0]),
      ),
    ),
  );
  const known = task.launched.pipe(
    concatMap(() => changes.actions),
    switchMap((actions) => (actions.some(({ endedAt }) => endedAt === undefined) ? EMPTY : settles)),
    take(1),
    takeUntil(task.ended),
  );
  return endsAs("verdict", known);
}

/** The first verdict that a watcher comes to rest at, however late, and whatever else the model is doing. */
export function firstVerdict(task: Task): Observable<{ kind: "verdict" }> {
  const known = task.when((state) => {
    const { round, chatter, freshness } = state;
    // In `generate && tsc --watch`, the first round is only the generator's.
    return round ? round === freshness.dated?.round && !standingOf(task.spec, state).isWorking : chatter !== undefined;
  });
  return endsAs("verdict", known.pipe(takeUntil(task.ended)));
}
