import {
  concatMap,
  distinctUntilChanged,
  filter,
  map,
  merge,
  type Observable,
  of,
  race,
  switchMap,
  takeUntil,
} from "rxjs";
import type { EndedRound } from "../task/freshness.ts";
import { isProbablySeen } from "../task/freshness.ts";
import { mayReload } from "../task/spec.ts";
import { standingOf } from "../task/standing.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { HEALTH_MS } from "./health.ts";
import { type Policy, tell } from "./policy.ts";
import { SERVER_WAIT_MS } from "./readiness.ts";

/** A slow step of a start can fail after a quick one has passed. */
function isOfModelsStart({ facts, state }: Task, { number, firstOutputAt, isForChange }: EndedRound): boolean {
  const isEarly = !isForChange && !state.freshness.lastChange && firstOutputAt - state.startedAt < SERVER_WAIT_MS;
  return !facts.isUsers && (number === 1 || isEarly);
}

/** A server's failed round waits to see whether its port stays closed, so that one message tells of both. */
function healthKnown(task: Task, { verdict }: EndedRound): Observable<unknown> {
  if (verdict !== "failed" || task.state.ready?.port === undefined) return of(0);
  const decided = task.when(({ isPortClosed, outage }) => !isPortClosed || outage !== undefined);
  return task.clock
    .after(task.state.isPortClosed ? 0 : HEALTH_MS + 100)
    .pipe(concatMap(() => race(decided, task.clock.after(10 * HEALTH_MS))));
}

/** Passes on each verdict that a watcher comes to rest at, and the errors that it logs as it serves. */
export const verdicts: Policy = (task) => {
  const standings = task.states.pipe(map((state) => standingOf(task.spec, state)));
  const settled = task.states.pipe(
    map(({ freshness }) => freshness.dated),
    filter((dated) => dated !== undefined),
    distinctUntilChanged(),
    // A round that a newer change overtakes is not worth a turn. A server's goes out together with its outage.
    switchMap((dated) =>
      task
        .when(({ freshness }) =>
          freshness.changes.every(
            (change) => change.isPassedOver || (task.spec.server && isProbablySeen(freshness, change)),
          ),
        )
        .pipe(
          filter(() => task.facts.standing.reloads),
          concatMap(() => healthKnown(task, dated.round)),
          map(() => dated),
        ),
    ),
    map(({ round, isModels }) =>
      tell({ type: "roundEnded", task, round, isOwn: isModels || isOfModelsStart(task, round) }),
    ),
  );
  const errors = standings.pipe(
    map(({ reloads, loggedError }) => (reloads ? loggedError : undefined)),
    filter((round) => round !== undefined),
    distinctUntilChanged(),
    map(({ text, end }) =>
      tell({ type: "noticed", task, news: { kind: "logged-error", output: text, end }, held: true }),
    ),
  );
  return task.launched.pipe(
    filter(() => mayReload(task.spec)),
    concatMap(() => merge(settled, errors)),
    takeUntil(task.when(hasExited)),
  );
};
