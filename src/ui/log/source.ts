import { distinctUntilChanged, map, merge, NEVER, type Observable, takeUntil } from "rxjs";
import type { TaskLog } from "../../engine/index.ts";
import { every } from "../../streams/time.ts";
import type { ListItem } from "../parts/list-item.ts";

/** A flood redraws no faster than this. */
export const GROWTH_MS = 100;

/** What the log view reads: one task's log, or several as one. */
export interface LogSource {
  read: TaskLog["read"];
  /** The raw offset of what is left of a log that has rolled. */
  start?(): Promise<number>;
  /** The raw offset of the end. */
  size(): Promise<number>;
  /** Emits when there may be more to read. */
  readonly changes: Observable<unknown>;
}

export function sourceOf({ log, task }: Pick<ListItem, "log" | "task">): LogSource {
  const growth = every(GROWTH_MS).pipe(
    takeUntil(task?.logClosed ?? NEVER),
    map(() => log.written()),
    distinctUntilChanged(),
  );
  return {
    read: (from, options) => log.read(from, options),
    start: async () => (await log.gapAt(0))?.bytes ?? 0,
    size: async () => (await log.extent()).size,
    changes: merge(growth, task?.states ?? NEVER),
  };
}
