import type { Dirent } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import {
  catchError,
  connect,
  defer,
  EMPTY,
  endWith,
  filter,
  finalize,
  groupBy,
  ignoreElements,
  map,
  merge,
  mergeMap,
  NEVER,
  type Observable,
  type OperatorFunction,
  pairwise,
  pipe,
  type SchedulerLike,
  startWith,
  switchMap,
  take,
  takeUntil,
} from "rxjs";
import { codeOf } from "../errors.ts";
import type { Chunk } from "../shapes.ts";
import { after, keepsAlive } from "../time.ts";
import { folderListings } from "./folder-listings.ts";
import { parseGlob, type Remainders, remaindersAfter } from "./glob.ts";
import { type TailOptions, tailFile } from "./tail-file.ts";

/** A name that comes back within this time, as in a rotation, is still the same log. */
const GONE_MS = 5000;

export interface TailFilesOptions extends Pick<TailOptions, "ready" | "keepAlive"> {
  /** What a relative glob starts from. Default: the current folder. */
  readonly cwd?: string;
  /** Where to begin in the files that are there at first. A later one is read from its start. Default: `"start"`. */
  readonly from?: "start" | "end";
  /** The most files, and the most folders, to follow at a time. One more is an error. Default: 1000. */
  readonly limit?: number;
}

export interface TailedFile {
  /** Absolute. */
  readonly path: string;
  /** A `tailFile` of it, which completes once the name has been gone for 5 seconds. */
  readonly chunks: Observable<Chunk>;
}

/** A file that matches or, with `remainders`, a folder that may hold one. */
interface Match {
  readonly path: string;
  readonly remainders?: Remainders;
}

interface Sighting extends Match {
  readonly isThere: boolean;
  /** It was there at the first look. */
  readonly isOld: boolean;
}

/** Turns a folder's listings into what has come and gone. Once they end, all has gone. */
export function sightings(): OperatorFunction<readonly Match[], Sighting> {
  const keyOf = ({ path, remainders }: Match): string => (remainders ? `${path}/` : path);
  return pipe(
    startWith([]),
    endWith([]),
    map((matches: readonly Match[]) => new Map(matches.map((match) => [keyOf(match), match]))),
    pairwise(),
    mergeMap(([before, now], index) => [
      ...[...before].flatMap(([key, match]) => (now.has(key) ? [] : { ...match, isThere: false, isOld: false })),
      ...[...now].flatMap(([key, match]) => (before.has(key) ? [] : { ...match, isThere: true, isOld: index === 0 })),
    ]),
  );
}

/** One value for each stay of a file. `gone` emits once it has been away for `goneMs`. */
export function stays(
  goneMs: number,
  scheduler?: SchedulerLike,
): OperatorFunction<Sighting, Sighting & { gone: Observable<unknown> }> {
  return pipe(
    groupBy(({ path }) => path, {
      duration: (seen) => seen.pipe(switchMap(({ isThere }) => (isThere ? NEVER : after(goneMs, scheduler)))),
    }),
    mergeMap((seen) =>
      seen.pipe(
        take(1),
        map((first) => ({ ...first, gone: seen.pipe(ignoreElements(), endWith(0)) })),
      ),
    ),
  );
}

async function matchOf(folder: string, entry: Dirent, left: Remainders): Promise<Match | undefined> {
  if (left.length === 0) return undefined;
  const path = join(folder, entry.name);
  const kind = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : entry;
  const remainders = left.filter((parts) => parts.length > 0);
  if (kind?.isDirectory()) return remainders.length > 0 ? { path, remainders } : undefined;
  return kind?.isFile() && remainders.length < left.length ? { path } : undefined;
}

/** Counts something in, and returns the function that counts it out. */
type Counter = () => () => void;

function counter(limit: number, complaint: string): Counter {
  let count = 0;
  return () => {
    if (++count > limit) throw new RangeError(complaint);
    return () => void count--;
  };
}

/** The files that match in a folder and below it. Only a folder that may hold one is read or watched. */
function filesIn({ path, remainders = [] }: Match, gone: Observable<unknown>, count: Counter): Observable<Sighting> {
  const pick = (entry: Dirent): Promise<Match | undefined> =>
    matchOf(path, entry, remaindersAfter(remainders, entry.name, entry.isSymbolicLink()));
  const below = (all: Observable<Sighting>, folder: Sighting): Observable<Sighting> =>
    filesIn(folder, all.pipe(filter((seen) => seen.path === folder.path && !seen.isThere)), count).pipe(
      map((seen) => ({ ...seen, isOld: seen.isOld && folder.isOld })),
      catchError((error) => {
        if (codeOf(error) === "EACCES" || codeOf(error) === "EPERM") return EMPTY;
        throw error;
      }),
    );
  return folderListings(path, pick).pipe(
    takeUntil(gone),
    sightings(),
    connect((all) =>
      merge(
        all.pipe(filter((seen) => !seen.remainders)),
        all.pipe(mergeMap((seen) => (seen.remainders && seen.isThere ? below(all, seen) : EMPTY))),
      ),
    ),
    finalize(count()),
  );
}

/**
 * Emits each file that matches `glob`, now or later. An error in one file is an error only of its `chunks`.
 *
 * @example
 * tailFiles("logs/*.log").pipe(mergeMap(({ chunks }) => chunks.pipe(sanitize(), lines())));
 */
export function tailFiles(glob: string, options: TailFilesOptions = {}): Observable<TailedFile> {
  const { cwd = ".", from = "start", limit = 1000, ready, keepAlive = true } = options;
  return defer(() => {
    if (from !== "start" && from !== "end") throw new RangeError('tailFiles: "from" must be "start" or "end"');
    if (!(limit >= 1)) throw new RangeError('tailFiles: "limit" must be a number, at least 1');
    const { base, remainders } = parseGlob(glob, cwd);
    const upToLimit = (what: string): Counter =>
      counter(limit, `tailFiles: ${glob} takes in over ${limit} ${what}. Narrow it, or raise "limit"`);
    const countFile = upToLimit("files");
    const files = filesIn({ path: base, remainders }, NEVER, upToLimit("folders")).pipe(
      stays(GONE_MS),
      mergeMap(({ path, isOld, gone }) => {
        const chunks = tailFile(path, { from: isOld ? from : "start", until: gone, ready, keepAlive });
        return gone.pipe(ignoreElements(), startWith({ path, chunks }), finalize(countFile()));
      }),
    );
    return merge(files, keepAlive ? keepsAlive : EMPTY);
  });
}
