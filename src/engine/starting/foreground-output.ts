import { concatAll, concatMap, filter, map, merge, type Observable, of, share, startWith, takeUntil, tap } from "rxjs";
import type { Chunk, Passage } from "../../streams/shapes.ts";
import { sanitize } from "../../streams/text/sanitize.ts";
import type { Task } from "../task/task.ts";

/** All that a foreground command prints: its log and, should that stop taking writes, what is passed to Pi instead. */
export function foregroundChunks(task: Task, onLogFailed: () => void): Observable<Chunk> {
  const isAllThere = merge(task.logClosed, task.ended);
  const unlogged = task.launched.pipe(
    concatMap(({ events }) => events),
    filter((event) => event.type === "unlogged"),
    takeUntil(isAllThere),
    share(),
  );
  let offset = 0;
  return unlogged.pipe(
    map(({ bytes }, index): Observable<Chunk> => {
      if (index === 0) onLogFailed();
      return of(bytes).pipe(map(() => ({ bytes, offset, reset: false })));
    }),
    startWith(task.log.chunks({ from: 0, mustExist: true, until: merge(isAllThere, unlogged) })),
    concatAll(),
    tap((chunk) => {
      offset = chunk.offset + chunk.bytes.length;
    }),
  );
}

/** The same, as cleaned text. */
export const foregroundOutput = (task: Task, onLogFailed: () => void): Observable<Passage> =>
  foregroundChunks(task, onLogFailed).pipe(sanitize());
