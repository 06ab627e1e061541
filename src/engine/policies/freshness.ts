// The two things that a verdict's freshness waits on: a look at the files, and the watcher's time to react.

import {
  concatMap,
  defer,
  distinctUntilChanged,
  distinctUntilKeyChanged,
  EMPTY,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  switchMap,
  takeUntil,
} from "rxjs";
import type { Activity } from "../../process/execution.ts";
import { coalesce } from "../../streams/coalesce.ts";
import { SIZE_MS } from "../../streams/time.ts";
import { type Change, isProbablySeen, REACTION_MS, worksUnannounced } from "../task/freshness.ts";
import { activityOf, cpuIdle, hasWorked } from "../task/inspect.ts";
import { mayReload } from "../task/spec.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, record } from "./policy.ts";

/** A watcher may queue another run behind the one that was under way. After a lone change it does so at once. */
const RERUN_MS = { several: 1000, lone: 150 };
/** Some commands are never idle, and a server is seldom quiet because it is working on a change. */
const LONGEST_BUSY_MS = { watcher: 30_000, server: 3000 };

/** Looks at the files as a watcher starts, after each of its rounds, and while a change could be written over unseen. */
export const looks: Policy = (task, { changes, clock }) => {
  const undated = task.states.pipe(filter(({ round, freshness }) => round !== freshness.dated?.round));
  const duringCommands = changes.actions.pipe(
    switchMap((actions) =>
      actions.some(({ spec, endedAt }) => spec && endedAt === undefined) ? clock.every(SIZE_MS) : EMPTY,
    ),
    filter(() => worksUnannounced(task.state)),
  );
  return task.launched.pipe(
    filter(() => mayReload(task.spec)),
    concatMap(() => merge(of(0), undated, duringCommands)),
    coalesce(() => changes.look(task)),
    ignoreElements(),
    takeUntil(task.when(hasExited)),
  );
};

/** Whether the task has worked since `before`. A process that has only gone was the last run's. */
async function hasWorkedSince(task: Task, before: Promise<Activity | undefined>): Promise<boolean> {
  const [then, now] = await Promise.all([before, activityOf(task)]);
  const processes = then?.processes.filter(({ pid }) => now?.processes.some((other) => other.pid === pid)) ?? [];
  return then !== undefined && now !== undefined && hasWorked({ ...then, processes }, now, 1000);
}

/** Emits once the watcher has had its time to react to `changes`, and is doing nothing. */
function atRest(
  task: Task,
  changes: readonly Change[],
  atLastRound: Promise<Activity | undefined>,
): Observable<unknown> {
  const { clock, spec, state } = task;
  const { longestRunMs } = state.freshness;
  const [changedAt, endedAt] = [changes.at(-1)?.to ?? 0, state.round?.endedAt ?? 0];
  const isSeen = changes.every((change) => isProbablySeen(state.freshness, change));
  const rerunAt = endedAt + RERUN_MS[changes.length > 1 || !isSeen ? "several" : "lone"];
  if (isSeen && !worksUnannounced(state)) return clock.at(rerunAt);
  const idle = cpuIdle(task, spec.server ? LONGEST_BUSY_MS.server : isSeen ? LONGEST_BUSY_MS.watcher : undefined);
  if (isSeen) return clock.at(rerunAt - RERUN_MS.lone).pipe(concatMap(() => idle));
  return clock.at(Math.max(changedAt + REACTION_MS, rerunAt)).pipe(
    // A run that says nothing until it is done may be asleep in a test.
    concatMap(async () => !spec.server && worksUnannounced(state) && hasWorkedSince(task, atLastRound)),
    concatMap((hasBegun) =>
      hasBegun ? clock.at(Math.max(changedAt, endedAt) + REACTION_MS + 2 * longestRunMs) : of(0),
    ),
    concatMap(() => idle),
  );
}

/** Emits once the round that is under way now, if any, has ended. */
export const openRoundEnds = (task: Task): Observable<unknown> =>
  defer(() => {
    const { openRound } = task.state;
    return openRound ? task.when((state) => state.openRound?.start !== openRound.start) : of(0);
  });

/** Records when a watcher has let changes pass. */
export const rest: Policy = (task) =>
  task.states.pipe(
    filter(({ phase }) => phase === "running" && mayReload(task.spec)),
    distinctUntilKeyChanged("round"),
    switchMap(({ round }) => {
      const atLastRound = worksUnannounced({ round }) ? activityOf(task) : Promise.resolve(undefined);
      return task.states.pipe(
        filter(({ freshness }) => freshness.dated?.round === round),
        map(({ freshness }) => freshness.changes.filter(({ isPassedOver }) => !isPassedOver)),
        distinctUntilChanged((a, b) => a.at(-1)?.to === b.at(-1)?.to),
        switchMap((changes) =>
          changes.length === 0
            ? EMPTY
            : atRest(task, changes, atLastRound).pipe(
                concatMap(() => openRoundEnds(task)),
                filter(() => task.state.round === round),
                map(() => record({ type: "rested", upTo: changes.at(-1)?.to ?? 0 })),
              ),
        ),
      );
    }),
    takeUntil(task.when(hasExited)),
  );
