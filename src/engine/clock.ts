import type { ObservableInput } from "rxjs";
import { filter, interval, type Observable, type SchedulerLike, share } from "rxjs";
import { after, firstWithin, SIZE_MS } from "../streams/time.ts";

/**
 * Time on one scheduler. The engine schedules by no other time, so its tests can run in virtual time. What stands for a
 * file's time, or is compared with one, uses the wall clock as the file system does.
 */
export interface Clock {
  readonly scheduler: SchedulerLike;
  /** One timer for every task's size check. */
  readonly sizeTicks: Observable<unknown>;
  now(): number;
  after(ms: number): Observable<unknown>;
  at(time: number): Observable<unknown>;
  every(ms: number): Observable<number>;
  /** As `every`, for a multiple of 250 ms, but in step for all tasks, so that they can share a look at the system. */
  inStep(ms: number): Observable<unknown>;
  /** The first value of `source`, or `undefined` if it has given none after `ms`. */
  firstWithin<T>(ms: number, source: ObservableInput<T>): Promise<T | undefined>;
}

export function clockOf(scheduler: SchedulerLike): Clock {
  const sizeTicks = interval(SIZE_MS, scheduler).pipe(share());
  return {
    scheduler,
    sizeTicks,
    now: () => scheduler.now(),
    after: (ms) => after(ms, scheduler),
    at: (time) => after(time - scheduler.now(), scheduler),
    every: (ms) => interval(ms, scheduler),
    inStep: (ms) => sizeTicks.pipe(filter((tick) => (tick + 1) % (ms / SIZE_MS) === 0)),
    firstWithin: (ms, source) => firstWithin(ms, source, scheduler),
  };
}
