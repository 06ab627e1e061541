import {
  catchError,
  concatMap,
  distinctUntilChanged,
  EMPTY,
  filter,
  map,
  merge,
  type Observable,
  of,
  race,
  startWith,
  switchMap,
  take,
  takeUntil,
  withLatestFrom,
} from "rxjs";
import { roundEvents } from "../../streams/rounds/events.ts";
import { type Change, changesOf, logRangeOfChange } from "../attention/changes.ts";
import type { EngineContext } from "../context.ts";
import { watcherIdle } from "../probes/verdict.ts";
import { isBusy } from "../task/inspect.ts";
import { resultSize } from "../task/spec.ts";
import { type EndedRound, hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { HEALTH_MS } from "./health.ts";
import { type Policy, record, tell } from "./policy.ts";

/** Cuts a watcher's log into rounds, and records each in its state. */
export const rounds: Policy = (task, { clock, settings }) =>
  task.launched.pipe(
    filter(() => task.spec.watcher === true),
    concatMap(() => task.log.follow(0, task.ended).pipe(catchError(() => EMPTY))),
    roundEvents({ maxBytes: resultSize(settings).noticeBytes, isBusy: () => isBusy(task), scheduler: clock.scheduler }),
    map((event) => record({ type: "round", event, at: clock.now() })),
  );

/** True from a change of the model's until the watcher has answered it, or has shown that it is not going to. */
function owesAnswer(task: Task, { attention }: EngineContext): Observable<boolean> {
  const untilAnswered = (change: Change | undefined): Observable<boolean> => {
    const { to } = logRangeOfChange(change, task);
    const answered = task.when(({ round }) => round !== undefined && round.start >= to && round.verdict !== "unclear");
    // Starting it counts as a change, and a first round may take its time.
    const idle =
      to === 0 && !task.state.round ? task.when(({ round }) => round !== undefined) : watcherIdle(task, change);
    return merge(answered, idle).pipe(
      take(1),
      map(() => false),
      startWith(true),
    );
  };
  return changesOf(attention).pipe(
    map(({ underWay, last }) => (underWay.size > 0 ? "under way" : last)),
    distinctUntilChanged(),
    switchMap((change, index) => {
      if (change === "under way") return of(true);
      return index === 0 && task.state.listing?.startedBy === "user" ? of(false) : untilAnswered(change);
    }),
  );
}

/** A server's failed round waits to see whether its port stays closed, so that one message tells of both. */
function healthKnown(task: Task, { verdict }: EndedRound): Observable<unknown> {
  if (verdict !== "failed" || task.state.ready?.port === undefined) return of(0);
  const decided = task.when(({ isPortClosed, outage }) => !isPortClosed || outage !== undefined);
  return task.clock
    .after(task.state.isPortClosed ? 0 : HEALTH_MS + 100)
    .pipe(concatMap(() => race(decided, task.clock.after(10 * HEALTH_MS))));
}

/** Passes each of a watcher's verdicts on, saying whether its round was the answer to a change of the model's. */
export const verdicts: Policy = (task, context) =>
  task.launched.pipe(
    filter(() => task.spec.watcher === true),
    concatMap(() => {
      const beginnings = task.states.pipe(
        map(({ openRound }) => openRound?.number),
        filter((number) => number !== undefined),
        distinctUntilChanged(),
      );
      return beginnings.pipe(withLatestFrom(owesAnswer(task, context)));
    }),
    concatMap(([number, isOwn]) =>
      task
        .when(({ openRound }) => openRound?.number !== number)
        .pipe(concatMap(({ round }) => (round?.number === number ? of({ round, isOwn }) : EMPTY))),
    ),
    switchMap(({ round, isOwn }) =>
      healthKnown(task, round).pipe(map(() => tell({ type: "roundEnded", task, round, isOwn }))),
    ),
    takeUntil(task.when(hasExited)),
  );
