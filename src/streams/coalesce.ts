import { defer, EMPTY, exhaustMap, type ObservableInput, type OperatorFunction, of, repeat, tap } from "rxjs";

/**
 * Runs `work` for each wake-up, one run at a time. Wake-ups that arrive during a run merge into one more run:
 * `exhaustMap` would drop the last of them, and `concatMap` would queue them all.
 */
export function coalesce<T>(work: () => ObservableInput<T>): OperatorFunction<unknown, T> {
  return (wakeUps) =>
    defer(() => {
      let due = false;
      const run = defer(() => {
        due = false;
        return work();
      });
      return wakeUps.pipe(
        tap(() => {
          due = true;
        }),
        exhaustMap(() => run.pipe(repeat({ delay: () => (due ? of(0) : EMPTY) }))),
      );
    });
}
