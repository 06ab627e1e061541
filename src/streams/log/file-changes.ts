import {
  catchError,
  defer,
  EMPTY,
  type MonoTypeOperatorFunction,
  Observable,
  repeat,
  switchMap,
  takeWhile,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import { after, FOLLOW_MS } from "../time.ts";

const FLOOD_EVENTS = 100;
const FLOOD_REST_MS = 1000;

// A command that ends before the first tick never needs a watcher, or its library.
let chokidar: Promise<typeof import("chokidar")> | undefined;

function watchEvents(path: string): Observable<void> {
  return defer(() => (chokidar ??= import("chokidar"))).pipe(
    switchMap(
      ({ watch }) =>
        new Observable<void>((subscriber) => {
          const wake = (): void => subscriber.next();
          // `change` is throttled, `raw` is not; and writes before `ready` raise neither.
          const watcher = watch(path, { persistent: false, ignoreInitial: true, atomic: false, depth: 0 })
            .on("raw", wake)
            .on("change", wake)
            .on("ready", wake)
            .on("error", (error) => subscriber.error(error));
          return () => {
            watcher.close().catch(() => {});
            watcher.on("error", () => {}); // closing drops the listeners, and an unheard error kills Node
          };
        }),
    ),
  );
}

/** Lets go of the source for a while whenever it floods: each event costs CPU, and the timer does as well then. */
export function restDuringFloods<T>(): MonoTypeOperatorFunction<T> {
  return (events) =>
    defer(() => {
      let since = quietScheduler.now();
      return events.pipe(
        takeWhile((_, index) => {
          if (index % FLOOD_EVENTS !== FLOOD_EVENTS - 1) return true;
          const elapsed = quietScheduler.now() - since;
          since += elapsed;
          return elapsed > FOLLOW_MS;
        }, true),
      );
    }).pipe(repeat({ delay: () => after(FLOOD_REST_MS) }));
}

/** Emits when the file may have changed. If watching fails it falls silent, and the caller's timer carries on. */
export function fileChanges(path: string): Observable<void> {
  return watchEvents(path).pipe(
    restDuringFloods(),
    catchError(() => EMPTY),
  );
}
