import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  connect,
  defer,
  distinctUntilChanged,
  EMPTY,
  endWith,
  finalize,
  interval,
  map,
  merge,
  NEVER,
  type Observable,
  type ObservableInput,
  of,
  startWith,
  switchMap,
  takeUntil,
  takeWhile,
} from "rxjs";
import { coalesce } from "../coalesce.ts";
import { codeOf, messageOf } from "../errors.ts";
import type { Chunk } from "../shapes.ts";
import { after, every, FOLLOW_MS } from "../time.ts";
import { fileChanges } from "./file-changes.ts";
import { LogReader } from "./log-reader.ts";

export interface TailOptions {
  /** Where to begin: `"start"` (the default), `"end"` as it is when you subscribe, or a byte offset. */
  readonly from?: "start" | "end" | number;
  /** With `false`, read what is there and complete; a missing file is then an error. Default: true. */
  readonly follow?: boolean;
  /** When this emits, read to the end once more and complete. Unlike `takeUntil`, that loses no last bytes. */
  readonly until?: ObservableInput<unknown>;
  /** Called after each chunk. The next read waits for the promise it returns, which holds the reader back. */
  readonly ready?: () => unknown;
  /** With `false`, following does not keep Node alive. Default: true. */
  readonly keepAlive?: boolean;
  /** If `path` does not exist but `path.gz` does, read that. A task's log is gzipped once it is over. Default: false. */
  readonly orGzipped?: boolean;
  /** With `false`, stay with the file that was opened, whatever happens to its name, as `tail -f` does. Default: true. */
  readonly reopen?: boolean;
}

/** Watching starts at the first tick, so a quick answer gets one look of its own before that. */
const EARLY_LOOK_MS = 10;

function wakeUps(reader: LogReader, { keepAlive = true, until }: TailOptions): Observable<unknown> {
  return (keepAlive ? interval(FOLLOW_MS) : every(FOLLOW_MS)).pipe(
    connect((ticks) => {
      const openFiles = ticks.pipe(
        map(() => reader.identity),
        distinctUntilChanged(),
      );
      const changes = openFiles.pipe(switchMap((identity) => (identity ? fileChanges(reader.path) : EMPTY)));
      return merge(ticks, changes, after(EARLY_LOOK_MS));
    }),
    startWith(0),
    takeWhile(() => !reader.finished),
    takeUntil(until ?? NEVER),
    endWith(0),
  );
}

function unreadable(path: string | URL, cause: unknown): Error {
  return Object.assign(new Error(`Cannot read ${path}: ${messageOf(cause)}`, { cause }), { code: codeOf(cause) });
}

function openReader(path: string | URL, options: TailOptions): LogReader {
  const { from = "start", follow = true, orGzipped = false, reopen = true } = options;
  try {
    if (from !== "start" && from !== "end" && !(Number.isSafeInteger(from) && from >= 0)) {
      throw new RangeError(`"from" must be "start", "end" or a byte offset, not ${JSON.stringify(from)}`);
    }
    if (path === "") throw new RangeError("the path is empty");
    const file = path instanceof URL ? fileURLToPath(path) : resolve(path);
    return new LogReader(file, { from, mustExist: !follow, orGzipped, reopen });
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

async function* newChunks(path: string | URL, reader: LogReader): AsyncGenerator<Chunk> {
  try {
    yield* reader.catchUp();
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

async function* paced(chunks: AsyncIterable<Chunk>, ready: () => unknown): AsyncGenerator<Chunk> {
  for await (const chunk of chunks) {
    yield chunk;
    await ready();
  }
}

/**
 * Follows a log as `tail -F` does, and emits its bytes in chunks of at most 256 KiB. The file need not exist yet.
 * After truncation or rotation comes a chunk marked `reset`; a renamed file is finished first. A path ending in
 * `.gz` is inflated, and completes at its end. Unsubscribing releases the descriptor, the watcher and the timer.
 *
 * A folder, a device or an unreadable path is an error on the stream that names the path and the cause.
 *
 * @example
 * tailFile("app.log").pipe(sanitize(), lines()).subscribe((line) => console.log(line.text));
 */
export function tailFile(path: string | URL, options: TailOptions = {}): Observable<Chunk> {
  const { follow = true, ready } = options;
  return defer(() => {
    const reader = openReader(path, options);
    return (follow ? wakeUps(reader, options) : of(0)).pipe(
      coalesce(() => (ready ? paced(newChunks(path, reader), ready) : newChunks(path, reader))),
      finalize(() => reader.close()),
    );
  });
}
