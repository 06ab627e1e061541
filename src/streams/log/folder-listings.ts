import type { Dirent, Stats } from "node:fs";
import { opendir, stat } from "node:fs/promises";
import {
  auditTime,
  BehaviorSubject,
  defer,
  distinctUntilChanged,
  filter,
  merge,
  type Observable,
  share,
  startWith,
  switchMap,
} from "rxjs";
import { coalesce } from "../coalesce.ts";
import { unlessGone } from "../errors.ts";
import { quietScheduler } from "../quiet-scheduler.ts";
import { every, FOLLOW_MS, LIVENESS_MS, sizeTicks } from "../time.ts";
import { folderChanges } from "./file-changes.ts";

/** Some file systems date a change only this closely, so a second one may leave the folder's time as it was. */
const COARSEST_CLOCK_MS = 2000;
const slowTicks = every(LIVENESS_MS).pipe(share());

const identityOf = (stats?: Stats): string | undefined => stats && `${stats.dev}:${stats.ino}:${stats.birthtimeMs}`;

/**
 * What `pick` makes of a folder's entries, now and whenever they may have changed. A missing folder has none. It is
 * read a few entries at a time, so a huge one does not stall the event loop.
 */
export function folderListings<T>(folder: string, pick: (entry: Dirent) => Promise<T | undefined>): Observable<T[]> {
  return defer(() => {
    const identities = new BehaviorSubject<string | undefined>(undefined);
    let settledVersion: string | undefined;
    async function list(): Promise<T[] | undefined> {
      const stats = await stat(folder).catch(unlessGone);
      const version = `${identityOf(stats)}:${stats?.ctimeMs}`;
      identities.next(identityOf(stats));
      if (version === settledVersion) return undefined;
      settledVersion = stats && Date.now() - stats.ctimeMs < COARSEST_CLOCK_MS ? undefined : version;
      if (!stats) return [];
      const picked: T[] = [];
      for await (const entry of (await opendir(folder).catch(unlessGone)) ?? []) {
        const value = await pick(entry);
        if (value !== undefined) picked.push(value);
      }
      return picked;
    }
    return identities.pipe(
      distinctUntilChanged(),
      switchMap((identity) => (identity ? merge(folderChanges(folder), slowTicks) : sizeTicks)),
      auditTime(FOLLOW_MS, quietScheduler),
      startWith(0),
      coalesce(list),
      filter((picked) => picked !== undefined),
    );
  });
}
