import type { Stats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { gitFiles } from "../../process/git.ts";

const MOST_FILES = 50_000;
const LONGEST_MS = 2000;
const STATS_AT_ONCE = 128;
/** Where no git says what is ignored. */
const NOT_SOURCE_FOLDER = /^(\..*|node_modules|__pycache__|venv|dist|build|target|coverage)$/;
/** Programs and editors write these as they run. */
const NOT_SOURCE_FILE = /(\.(log|out|pid|tmp|sw[a-p]|pyc|tsbuildinfo|rdb|aof|(db|sqlite3?)(-\w+)?)|~)$/i;
/** Git ignores it, and yet programs read it. */
const ENVIRONMENT_FILES = [".env", ".env.local"];

interface FileStamp {
  /** It differs after any write. */
  readonly version: string;
  /** No program can set this time back, as `mv` and `cp -p` do the time of modification. */
  readonly changedAt: number;
  readonly isTracked: boolean;
}

/** By absolute path. */
export type ProjectFiles = ReadonlyMap<string, FileStamp>;

/** How the files of the project around `cwd`, and those in `also`, stand. Rejects if that cannot be known in good time. */
export async function readProjectFiles(cwd: string, also: readonly string[]): Promise<ProjectFiles> {
  const signal = AbortSignal.timeout(LONGEST_MS);
  const listed = await gitFiles(cwd, signal).catch(() => new Map<string, boolean>());
  // Git lists nothing of a folder that it ignores, and a submodule only by its name.
  const isListed = [...listed.keys()].some((name) => !name.startsWith("../"));
  const named = [...also, ...ENVIRONMENT_FILES, ...(isListed ? [] : ["."])].map((name) => [name, false] as const);
  // Each path once, and git has the last word on whether it is tracked.
  const paths = new Map([...named, ...listed].map(([name, isTracked]) => [resolve(cwd, name), isTracked]));
  const queue = [...paths].map(([path, isTracked]) => ({ path, isTracked }));
  const files = new Map<string, FileStamp>();
  const walked = new Set<string>();

  async function read({ path, isTracked }: (typeof queue)[number]): Promise<void> {
    if (!isTracked && NOT_SOURCE_FILE.test(path)) return;
    const found = await stat(path).catch(() => undefined);
    if (!found?.isDirectory()) return void (found?.isFile() && files.set(path, stampOf(found, isTracked)));
    // A link may lead back to a folder above it.
    if (walked.has(`${found.dev}/${found.ino}`) || (path !== cwd && NOT_SOURCE_FOLDER.test(basename(path)))) return;
    walked.add(`${found.dev}/${found.ino}`);
    for (const name of await readdir(path).catch(() => [])) queue.push({ path: join(path, name), isTracked: false });
  }

  for (let done = 0; done < queue.length; ) {
    signal.throwIfAborted();
    if (queue.length > MOST_FILES) throw new Error(`${cwd} has over ${MOST_FILES} files`);
    const batch = queue.slice(done, done + STATS_AT_ONCE);
    done += batch.length;
    await Promise.all(batch.map(read));
  }
  return files;
}

const stampOf = ({ mtimeMs, size, ino, ctimeMs }: Stats, isTracked: boolean): FileStamp => ({
  version: `${mtimeMs} ${size} ${ino}`,
  changedAt: Math.floor(ctimeMs),
  isTracked,
});

/** The latest time at which a file can have been deleted: when the nearest folder that is left above it changed. */
export async function deletedAt(path: string): Promise<number | undefined> {
  for (let above = path; above !== dirname(above); above = dirname(above)) {
    const found = await stat(above).catch(() => undefined);
    // One that is there has only left the list, as when git begins to ignore it.
    if (found) return above === path ? undefined : Math.floor(found.ctimeMs);
  }
  return Date.now();
}

/** Every folder that holds one of `paths`, at any depth. */
export function foldersOf(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let above = dirname(path); !folders.has(above); above = dirname(above)) folders.add(above);
  return folders;
}

/** The latest time at which a file can have come with its folder: when one above it that is not `known` changed. */
export async function movedAt(path: string, known: ReadonlySet<string>): Promise<number> {
  const above = dirname(path);
  if (known.has(above) || above === path) return 0;
  const found = await stat(above).catch(() => undefined);
  return Math.max(Math.floor(found?.ctimeMs ?? 0), await movedAt(above, known));
}
