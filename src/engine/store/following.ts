import {
  defer,
  distinctUntilChanged,
  EMPTY,
  from,
  lastValueFrom,
  map,
  mergeMap,
  type Observable,
  retry,
  skip,
  switchMap,
  toArray,
} from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { type Bookmark, bookmarksOf, type StoredBookmark } from "../attention/bookmarks.ts";
import type { EngineContext } from "../context.ts";
import type { Task } from "../task/task.ts";
import { endOfRecord, READS_AT_ONCE } from "./pool.ts";
import {
  FORMAT_VERSION,
  followedIds,
  logPathOf,
  numberOf,
  readFollowRecord,
  readTaskRecord,
  recordPath,
  type TaskRecord,
  writeFollowRecord,
} from "./records.ts";
import { TaskLog } from "./task-log.ts";

// A session follows a detached task by keeping a bookmark for it on disk, under the task's id in that session.

const SAVE_RETRY_MS = 1000;

type Followed =
  | { readonly id: string; readonly record: TaskRecord; readonly bookmark: Bookmark }
  | { readonly id: string; readonly record?: undefined; readonly problem: string };

async function readOne(context: EngineContext, folder: string, id: string): Promise<Followed[]> {
  const follow = await readFollowRecord(folder, id);
  if (!follow) return [];
  const record = await readTaskRecord(context.root, follow.poolId);
  if (!record) throw new Error(`${recordPath(context.root, follow.poolId)} is missing`);
  const log = follow.bookmark.watch && new TaskLog(logPathOf(context.root, record), record.nonce);
  const extent = await log?.extent().catch(() => undefined);
  const atResume = { hadEnded: (await endOfRecord(context, record)) !== undefined, logSize: extent?.size ?? 0 };
  return [{ id, record, bookmark: { ...follow.bookmark, atResume } }];
}

/** The detached tasks that the session in `folder` follows, oldest first. */
export async function readFollowed(context: EngineContext, folder: string): Promise<Followed[]> {
  const ids = await followedIds(folder);
  const read = (id: string): Promise<Followed[]> =>
    readOne(context, folder, id).catch((error) => [{ id, problem: messageOf(error) }]);
  const found = await lastValueFrom(from(ids).pipe(mergeMap(read, READS_AT_ONCE), toArray()));
  return found.flat().sort((a, b) => numberOf(a.id) - numberOf(b.id));
}

const stored = ({ cursor, fingerprint, watch, watchFrom, watchSpent, toldAt }: Bookmark): StoredBookmark => ({
  cursor,
  fingerprint,
  watch,
  watchFrom,
  watchSpent,
  toldAt,
});

/** Keeps a detached task's bookmark on disk while subscribed. */
export function saveBookmarks(
  context: EngineContext,
  folder: string,
  task: Task,
  isSaved: boolean,
): Observable<unknown> {
  // A full disk may be freed, and a bookmark that stayed behind would have an end told twice.
  const tryAgain = (error: unknown, failures: number): Observable<unknown> => {
    if (failures === 1) context.logError("follow record", error);
    return context.clock.after(SAVE_RETRY_MS);
  };
  return bookmarksOf(context.attention, task).pipe(
    map((bookmark) => ({ ...stored(bookmark), ...(task.facts.isUsers && { startedBy: "user" as const }) })),
    distinctUntilChanged((a, b) => JSON.stringify(a) === JSON.stringify(b)),
    skip(isSaved ? 1 : 0),
    switchMap((bookmark) =>
      defer(() => {
        if (task.poolId) writeFollowRecord(folder, task.id, { version: FORMAT_VERSION, poolId: task.poolId, bookmark });
        return EMPTY;
      }).pipe(retry({ delay: tryAgain })),
    ),
  );
}
