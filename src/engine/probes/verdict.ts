import {
  concatMap,
  defer,
  distinctUntilChanged,
  filter,
  map,
  NEVER,
  type Observable,
  of,
  switchMap,
  take,
  takeUntil,
} from "rxjs";
import { type Change, changesOf, logRangeOfChange } from "../attention/changes.ts";
import type { EngineContext } from "../context.ts";
import { cpuIdle } from "../task/inspect.ts";
import type { EndedRound } from "../task/state.ts";
import type { Task } from "../task/task.ts";

/** A watcher that has not reacted this long after a change is taken to have ignored it. */
export const REACTION_MS = 3000;
/** A watcher may queue another run behind the one that was under way at the change. */
const RERUN_MS = 1000;
/** Some commands are never idle, so a clear verdict does not wait for ever. */
const LONGEST_BUSY_MS = 30_000;

/** `fresh`: the round began after the model's last change. `round` is absent if there has been none. */
export interface VerdictSign {
  readonly kind: "verdict";
  readonly round: EndedRound | undefined;
  readonly fresh: boolean;
}

/** Emits once the round that is under way now, if any, has ended. */
export const openRoundEnds = (task: Task): Observable<unknown> =>
  defer(() => {
    const { openRound } = task.state;
    return openRound ? task.when((state) => state.openRound !== openRound) : of(0);
  });

/** Emits once the watcher has had its chance to answer a change, and is doing nothing more. */
export function watcherIdle(task: Task, change: Change | undefined): Observable<unknown> {
  const { clock } = task;
  return task.states.pipe(
    map(({ round }) => round),
    distinctUntilChanged(),
    switchMap((round) => {
      const { to, at } = logRangeOfChange(change, task);
      // Even then the CPU is asked: a tool that prints only when it is done may have begun that run before the change.
      const isAnswer = round && round.start >= to && round.verdict !== "unclear";
      const rest = isAnswer
        ? cpuIdle(task, LONGEST_BUSY_MS)
        : clock.at(Math.max(at + REACTION_MS, (round?.endedAt ?? 0) + RERUN_MS)).pipe(concatMap(() => cpuIdle(task)));
      return rest.pipe(concatMap(() => openRoundEnds(task)));
    }),
    take(1),
  );
}

function verdictWhenIdle(task: Task, change: Change | undefined): VerdictSign {
  const { round, chatter } = task.state;
  const { from, to } = logRangeOfChange(change, task);
  if (round && round.start >= from) return { kind: "verdict", round, fresh: true };
  // Some tools answer a change with a line that shows no sign of a run, such as `hmr update`.
  if (chatter && chatter.start >= to) return { kind: "verdict", round: chatter, fresh: true };
  return { kind: "verdict", round: round ?? chatter, fresh: false };
}

/** What the watcher made of the model's last change. A change that is still under way is waited for. */
export function verdictKnown(task: Task, { attention }: EngineContext): Observable<VerdictSign> {
  return task.launched.pipe(
    concatMap(() => changesOf(attention)),
    switchMap(({ underWay, last }) =>
      underWay.size > 0 ? NEVER : watcherIdle(task, last).pipe(map(() => verdictWhenIdle(task, last))),
    ),
    take(1),
    takeUntil(task.ended),
  );
}

/** The first round's verdict, however late that round begins. */
export const firstVerdict = (task: Task, context: EngineContext): Observable<VerdictSign> =>
  task
    .when(({ round, chatter }) => Boolean(round ?? chatter))
    .pipe(
      concatMap(() => watcherIdle(task, undefined)),
      map(() => verdictWhenIdle(task, context.attention.state.changes.last)),
      filter(({ round }) => round !== undefined),
      takeUntil(task.ended),
    );
