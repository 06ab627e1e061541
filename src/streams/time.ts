import {
  exhaustMap,
  filter,
  firstValueFrom,
  from,
  ignoreElements,
  interval,
  type MonoTypeOperatorFunction,
  NEVER,
  type Observable,
  type ObservableInput,
  type OperatorFunction,
  pipe,
  type SchedulerLike,
  share,
  take,
  takeUntil,
  throttleTime,
  timer,
} from "rxjs";
import { quietScheduler } from "./quiet-scheduler.ts";
import { LONGEST_TIMER_MS } from "./timer-limit.ts";

/** How often to look for new output, at a log's size, and at whether a process lives, in case no event tells us. */
export const FOLLOW_MS = 50;
export const SIZE_MS = 250;
export const LIVENESS_MS = 2000;

/** Emits once after `ms`, or never for `Infinity`, without keeping Node alive. */
export const after = (ms: number, scheduler: SchedulerLike = quietScheduler): Observable<unknown> =>
  ms > LONGEST_TIMER_MS ? NEVER : timer(Math.max(0, ms), scheduler);

/** Emits every `ms` without keeping Node alive. */
export const every = (ms: number): Observable<number> => interval(ms, quietScheduler);

/** Passes on the first value at once, and then the newest one every `ms`, without keeping Node alive. */
export const atMostEvery = <T>(ms: number): MonoTypeOperatorFunction<T> =>
  throttleTime(ms, quietScheduler, { leading: true, trailing: true });

/** Calls `look` at each tick, unless a look is under way, and emits its first answer that is not `undefined` or `false`. */
export const pollUntil = <T>(look: () => Promise<T | undefined | false>): OperatorFunction<unknown, T> =>
  pipe(
    exhaustMap(() => look()),
    filter((found): found is T => found !== undefined && found !== false),
    take(1),
  );

/** The first value of `source`, or `undefined` if it has given none after `ms`. */
export const firstWithin = <T>(
  ms: number,
  source: ObservableInput<T>,
  scheduler?: SchedulerLike,
): Promise<T | undefined> =>
  firstValueFrom(from(source).pipe(takeUntil(after(ms, scheduler))), { defaultValue: undefined });

/** Keeps Node alive while subscribed. */
export const keepsAlive: Observable<never> = interval(LONGEST_TIMER_MS).pipe(ignoreElements());

/** Keeps Node alive until `work` settles, since nothing else of ours does. */
export async function keepingAlive<T>(work: Promise<T>): Promise<T> {
  const hold = keepsAlive.subscribe();
  try {
    return await work;
  } finally {
    hold.unsubscribe();
  }
}

/** One timer for every task's size check. */
export const sizeTicks: Observable<number> = every(SIZE_MS).pipe(share());

/** The kernel dates a file a few milliseconds early. */
export const FILE_CLOCK_MS = 10;
