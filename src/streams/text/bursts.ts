import {
  concatMap,
  connect,
  debounceTime,
  defer,
  exhaustMap,
  type MonoTypeOperatorFunction,
  merge,
  mergeMap,
  reduce,
  type SchedulerLike,
  startWith,
  take,
  tap,
  window,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import { after } from "../time.ts";

export interface BurstOptions {
  /** A burst ends after this long without a value. Default: 300. */
  readonly quietMs?: number;
  /** Or this long after its first value. Default: 2000. */
  readonly maxMs?: number;
  /** The least time between two emissions. A burst that ends sooner goes on gathering. Default: 0. */
  readonly spacingMs?: number;
  /** Default: real time, with timers that do not keep Node alive. */
  readonly scheduler?: SchedulerLike;
}

/**
 * Folds each burst of values into one with `combine`. Nothing is dropped: values are only delayed, and the last
 * burst is emitted when the source completes. Memory is whatever `combine` keeps.
 */
export function bursts<T>(
  combine: (gathered: T, next: T) => T,
  { quietMs = 300, maxMs = 2000, spacingMs = 0, scheduler = quietScheduler }: BurstOptions = {},
): MonoTypeOperatorFunction<T> {
  return connect((values) =>
    defer(() => {
      let earliest = 0;
      const quiet = values.pipe(startWith(undefined), debounceTime(quietMs, scheduler));
      const burstEnd = defer(() => merge(quiet, after(maxMs, scheduler))).pipe(
        take(1),
        concatMap(() => (earliest > scheduler.now() ? after(earliest - scheduler.now(), scheduler) : [0])),
        tap(() => {
          earliest = scheduler.now() + spacingMs;
        }),
      );
      return values.pipe(
        window(values.pipe(exhaustMap(() => burstEnd))),
        mergeMap((burst) => burst.pipe(reduce(combine))),
      );
    }),
  );
}
