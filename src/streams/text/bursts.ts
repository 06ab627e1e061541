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
}

/**
 * Folds each burst of values into one with `combine`. Nothing is dropped: values are only delayed, and the last
 * burst is emitted when the source completes. Memory is whatever `combine` keeps.
 */
export function bursts<T>(
  combine: (gathered: T, next: T) => T,
  { quietMs = 300, maxMs = 2000, spacingMs = 0 }: BurstOptions = {},
): MonoTypeOperatorFunction<T> {
  return connect((values) =>
    defer(() => {
      let earliest = 0;
      const quiet = values.pipe(startWith(undefined), debounceTime(quietMs, quietScheduler));
      const burstEnd = defer(() => merge(quiet, after(maxMs))).pipe(
        take(1),
        concatMap(() => (earliest > quietScheduler.now() ? after(earliest - quietScheduler.now()) : [0])),
        tap(() => {
          earliest = quietScheduler.now() + spacingMs;
        }),
      );
      return values.pipe(
        window(values.pipe(exhaustMap(() => burstEnd))),
        mergeMap((burst) => burst.pipe(reduce(combine))),
      );
    }),
  );
}
