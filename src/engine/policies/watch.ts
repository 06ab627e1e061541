import {
  catchError,
  concat,
  concatMap,
  distinctUntilKeyChanged,
  EMPTY,
  endWith,
  filter,
  map,
  merge,
  mergeMap,
  type Observable,
  of,
  race,
  startWith,
  take,
} from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { bursts } from "../../streams/text/bursts.ts";
import { type Bookmark, bookmarksOf } from "../attention/bookmarks.ts";
import { combineMatches, type Matches, matcherFor, matchLines } from "../reading/matches.ts";
import type { Watch } from "../task/spec.ts";
import { hasEnded, isAlive, wasKilledOnRequest } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Effect, type Policy, record, stop, tell } from "./policy.ts";
import { withinWakeBudget } from "./wake-budget.ts";

/** A match that kills is told with the task's end, or after this long without one. */
const KILL_WAIT_MS = 10_000;

function onBurst(task: Task, watch: Watch, matches: Matches, kills: boolean): Observable<Effect> {
  const counted = record({ type: "matched", matches });
  const told = tell({ type: "noticed", task, news: { kind: "matched", watch, matches } });
  if (!kills) return of(counted, told);
  const killed = race(task.when(hasEnded), task.clock.after(KILL_WAIT_MS));
  return concat(of(counted, stop({ reason: "killed on match" })), killed.pipe(map(() => told)));
}

/** One watch, from where it was set up to where the next was, or to the end of the log. */
function follow(
  task: Task,
  { watch, watchFrom = 0, watchSpent }: Bookmark,
  bookmarks: Observable<Bookmark>,
): Observable<Effect> {
  const matcher = watch && !watchSpent && matcherFor(watch);
  if (!matcher) return EMPTY;
  let next: Bookmark | undefined;
  const replaced = bookmarks.pipe(
    filter((bookmark) => bookmark.watch !== watch),
    map((bookmark) => {
      next ??= bookmark;
    }),
  );
  // Waiting for the task's end puts the last matches in the same message as its notice, which saves a turn.
  const isOver = task.ended.pipe(concatMap(() => task.logClosed));
  return task.log
    .follow(watchFrom, merge(isOver, replaced), () => next?.watchFrom)
    .pipe(
      matchLines(matcher, watch),
      bursts(combineMatches, { scheduler: task.clock.scheduler }),
      withinWakeBudget(task.clock),
      filter(({ count }) => count > 0 && !wasKilledOnRequest(task.state)),
      take(watch.repeat ? Number.POSITIVE_INFINITY : 1),
      concatMap((matches) => onBurst(task, watch, matches, Boolean(watch.killOnMatch) && !next && isAlive(task.state))),
    );
}

/** Tells the model of the lines that match its watch. A watch that is replaced first hands over what it has found. */
export const watch: Policy = (task, { attention }) => {
  const bookmarks = bookmarksOf(attention, task);
  return bookmarks.pipe(
    distinctUntilKeyChanged("watch"),
    filter((bookmark) => bookmark.watch !== undefined),
    mergeMap((bookmark) =>
      of(bookmark).pipe(
        mergeMap(() => follow(task, bookmark, bookmarks)),
        catchError((error) =>
          of(tell({ type: "noticed", task, news: { kind: "watch-failed", error: messageOf(error) } })),
        ),
        startWith(tell({ type: "watchReading", task, change: 1 })),
        endWith(tell({ type: "watchReading", task, change: -1 })),
      ),
    ),
  );
};
