import { realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import {
  auditTime,
  BehaviorSubject,
  catchError,
  connect,
  defer,
  EMPTY,
  filter,
  finalize,
  ignoreElements,
  type MonoTypeOperatorFunction,
  merge,
  Observable,
  of,
  repeat,
  Subject,
  share,
  switchMap,
  takeWhile,
  tap,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import { after, FOLLOW_MS } from "../time.ts";

const FLOOD_REPEATS = 99;
const FLOOD_REST_MS = 1000;
/** No file has this name. */
const ANY_NAME = "/";

/** `"watching"` says that changes will be reported from now on, and `"not watching"` that they will not. */
export type FileEvent = "changed" | "watching" | "not watching";

// A command that ends before the first tick never needs a watcher, or its library.
let chokidar: Promise<typeof import("chokidar")> | undefined;

/** The name in each of a folder's events. */
function namesChanged(folder: string, onReady: () => void): Observable<string> {
  return defer(() => (chokidar ??= import("chokidar"))).pipe(
    switchMap(
      ({ watch }) =>
        new Observable<string>((subscriber) => {
          // `raw` comes for ignored files too, unthrottled, and so chokidar has no file to keep track of.
          const ignored = (path: string): boolean => join(path) !== folder;
          const watcher = watch(folder, { persistent: false, ignoreInitial: true, atomic: false, depth: 0, ignored })
            .on("raw", (_event, name) => subscriber.next(name ?? ""))
            .on("ready", onReady)
            .on("error", (error) => subscriber.error(error));
          return () => {
            watcher.close().catch(() => {});
            watcher.on("error", () => {}); // closing drops the listeners, and an unheard error kills Node
          };
        }),
    ),
  );
}

/**
 * Lets go of the source for a while whenever it floods: each event costs CPU, and a timer does as well then. A flood
 * is many repeated values before a short timer can fire, so it also covers events that come faster than we take them.
 */
export function restDuringFloods<T>(): MonoTypeOperatorFunction<T> {
  return (events) =>
    defer(() => {
      let period = { seen: new Set<T>(), count: 0 };
      const startPeriod = (): void => {
        period = { seen: new Set(), count: 0 };
      };
      return events.pipe(
        connect((values) =>
          merge(values, values.pipe(auditTime(FOLLOW_MS, quietScheduler), tap(startPeriod), ignoreElements())),
        ),
        takeWhile((value) => ++period.count - period.seen.add(value).size < FLOOD_REPEATS, true),
      );
    }).pipe(repeat({ delay: () => after(FLOOD_REST_MS) }));
}

/** The system reports changes by folder. One watcher serves its followers, and wakes only those concerned. */
class FolderWatcher {
  readonly #state = new BehaviorSubject<FileEvent>("not watching");
  readonly #followers = new Map<string, Subject<FileEvent>>();
  readonly #watching: Observable<never>;

  constructor(folder: string, onUnused: () => void) {
    const names = namesChanged(folder, () => this.#state.next("watching"));
    this.#watching = names.pipe(
      finalize(() => this.#state.next("not watching")),
      restDuringFloods(),
      tap((name) => {
        for (const key of [name, ANY_NAME]) this.#followers.get(key)?.next("changed");
      }),
      catchError(() => EMPTY),
      ignoreElements(),
      finalize(onUnused),
      share(),
    );
  }

  eventsOf(name: string): Observable<FileEvent> {
    return defer(() => {
      const changes = this.#followers.get(name) ?? new Subject();
      this.#followers.set(name, changes);
      return merge(changes, this.#state, this.#watching).pipe(
        finalize(() => changes.observed || this.#followers.delete(name)),
      );
    });
  }
}

const watchers = new Map<string, FolderWatcher>();

function eventsIn(folder: string, name: string): Observable<FileEvent> {
  const watcher = watchers.get(folder) ?? new FolderWatcher(folder, () => watchers.delete(folder));
  watchers.set(folder, watcher);
  return watcher.eventsOf(name);
}

const eventsAt = (path: string): Observable<FileEvent> => eventsIn(dirname(path), basename(path));

/** Tells when anything in the folder may have changed. It never fails. */
export const folderChanges = (folder: string): Observable<FileEvent> =>
  defer(() => realpath(folder)).pipe(
    switchMap((real) => eventsIn(real, ANY_NAME)),
    catchError(() => EMPTY),
  );

/** Tells when the file may have changed, and whether it can tell. It never fails. */
export function fileChanges(path: string): Observable<FileEvent> {
  return defer(() => Promise.all([realpath(path), realpath(dirname(path))])).pipe(
    switchMap(([target, folder]) => {
      // A link is re-pointed in its own folder, but written to in its target's.
      const link = join(folder, basename(path));
      const repointed = link === target ? EMPTY : eventsAt(link).pipe(filter((event) => event === "changed"));
      return merge(eventsAt(target), repointed);
    }),
    catchError(() => of<FileEvent>("not watching")),
  );
}
