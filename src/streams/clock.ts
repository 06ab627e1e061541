import { interval, type Observable, type SchedulerLike, share } from "rxjs";
import { after, SIZE_MS } from "./time.ts";

/** Time on one scheduler. The engine reads no other time, so its tests can run in virtual time. */
export interface Clock {
  readonly scheduler: SchedulerLike;
  /** One timer for every task's size check. */
  readonly sizeTicks: Observable<unknown>;
  now(): number;
  after(ms: number): Observable<unknown>;
  at(time: number): Observable<unknown>;
  every(ms: number): Observable<number>;
}

export const clockOf = (scheduler: SchedulerLike): Clock => ({
  scheduler,
  sizeTicks: interval(SIZE_MS, scheduler).pipe(share()),
  now: () => scheduler.now(),
  after: (ms) => after(ms, scheduler),
  at: (time) => after(time - scheduler.now(), scheduler),
  every: (ms) => interval(ms, scheduler),
});
