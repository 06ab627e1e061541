import { distinctUntilChanged, map, merge, NEVER, type Observable, takeUntil } from "rxjs";
import { liveTimes, type Task } from "../../engine/index.ts";
import type { Times } from "../../streams/log/timeline.ts";
import { every } from "../../streams/time.ts";

/** A flood redraws no faster than this. */
export const GROWTH_MS = 100;

/** What the log view reads: one task's log, or several as one. */
export interface LogSource {
  read: Task["log"]["read"];
  /** The raw offset of what is left of a log that has rolled. */
  start?(): Promise<number>;
  /** The raw offset of the end. */
  size(): Promise<number>;
  /** Emits when its lines arrived, which stays up to date while subscribed. */
  readonly times: Observable<Times>;
  /** Emits when there may be more to read. */
  readonly changes: Observable<unknown>;
}

export function sourceOf(task: Task): LogSource {
  const { log } = task;
  const growth = every(GROWTH_MS).pipe(
    takeUntil(task.facts.stored ? NEVER : task.logClosed),
    map(() => log.written()),
    distinctUntilChanged(),
  );
  return {
    read: (from, options) => log.read(from, options),
    start: async () => (await log.gapAt(0))?.bytes ?? 0,
    size: async () => (await log.extent()).size,
    times: liveTimes(task),
    changes: merge(growth, task.states),
  };
}
