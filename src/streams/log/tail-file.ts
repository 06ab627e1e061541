import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import {
  connect,
  defer,
  distinctUntilChanged,
  EMPTY,
  endWith,
  exhaustMap,
  filter,
  finalize,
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
  tap,
} from "rxjs";
import { coalesce } from "../coalesce.ts";
import { codeOf, messageOf } from "../errors.ts";
import type { Chunk } from "../shapes.ts";
import { after, keepsAlive } from "../time.ts";
import { fileChanges } from "./file-changes.ts";
import { LogReader } from "./log-reader.ts";
import { Polling } from "./polling.ts";

export interface TailOptions {
  /** Where to begin: `"start"` (the default), `"end"` as it is when you subscribe, or a byte offset. */
  readonly from?: "start" | "end" | number;
  /** With `false`, read what is there and complete; a missing file is then an error. Default: true. */
  readonly follow?: boolean;
  /** With `true`, a file that is missing when you subscribe is an error, also when following. Default: false. */
  readonly mustExist?: boolean;
  /** When this emits, read to the end once more and complete. Unlike `takeUntil`, that loses no last bytes. */
  readonly until?: ObservableInput<unknown>;
  /** Called after each chunk. The next chunk waits for the promise it returns, which holds the reader back. */
  readonly ready?: () => unknown;
  /** With `false`, following does not keep Node alive. Default: true. */
  readonly keepAlive?: boolean;
  /** If `path` does not exist but `path.gz` does, read that. A task's log is gzipped once it is over. Default: false. */
  readonly orGzipped?: boolean;
  /** With `false`, stay with the file that was opened, whatever happens to its name, as `tail -f` does. Default: true. */
  readonly reopen?: boolean;
}

/** File events begin only at the first tick. A few extra reads before that find a quick answer sooner. */
const EARLY_LOOKS_MS = [10, 20, 35];
const FOLLOWERS_PER_TURN = 4;

let turn: Promise<void> = Promise.resolve();
let waiters = 0;

/**
 * Lets only a few followers read in each turn of the event loop, so that hundreds that wake together cannot stall it.
 * Node also reads file events until none is left, and reading within each one could keep it there for good.
 */
function waitForTurn(): Promise<void> {
  if (waiters++ % FOLLOWERS_PER_TURN === 0) turn = turn.then(() => setImmediate());
  return turn;
}

/** Emits `false` whenever the log is worth a look, and `true` for the last look. */
function wakeUps(reader: LogReader, polling: Polling, { keepAlive = true, until }: TailOptions): Observable<boolean> {
  const looks = polling.ticks.pipe(
    tap(() => polling.adjust()),
    connect((ticks) => {
      const changes = ticks.pipe(
        map(() => reader.identity),
        distinctUntilChanged(),
        switchMap((identity) => (identity ? fileChanges(reader.path) : EMPTY)),
        tap((event) => polling.heard(event)),
      );
      const unannounced = ticks.pipe(
        exhaustMap(() => reader.mayHaveNews()),
        filter(Boolean),
      );
      return merge(changes, unannounced);
    }),
  );
  // The shared timers do not keep Node alive.
  return merge(looks, ...EARLY_LOOKS_MS.map((ms) => after(ms)), keepAlive ? keepsAlive : EMPTY).pipe(
    startWith(0),
    takeWhile(() => !reader.finished),
    takeUntil(until ?? NEVER),
    map(() => false),
    endWith(true),
  );
}

function unreadable(path: string | URL, cause: unknown): Error {
  return Object.assign(new Error(`Cannot read ${path}: ${messageOf(cause)}`, { cause }), { code: codeOf(cause) });
}

function openReader(path: string | URL, options: TailOptions): LogReader {
  const { from = "start", follow = true, mustExist = false, orGzipped = false, reopen = true } = options;
  try {
    if (from !== "start" && from !== "end" && !(Number.isSafeInteger(from) && from >= 0)) {
      throw new RangeError(`"from" must be "start", "end" or a byte offset, not ${JSON.stringify(from)}`);
    }
    if (path === "") throw new RangeError("the path is empty");
    const file = path instanceof URL ? fileURLToPath(path) : resolve(path);
    return new LogReader(file, { from, mustExist: mustExist || !follow, orGzipped, reopen });
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

async function* newChunks(path: string | URL, reader: LogReader, isLastRead: boolean): AsyncGenerator<Chunk> {
  try {
    yield* reader.catchUp(isLastRead);
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

/**
 * Follows a log as `tail -F` does, and emits its bytes in chunks of at most 256 KiB. The file need not exist yet.
 * After truncation or rotation comes a chunk marked `reset`; a renamed file is read until it goes quiet. A path
 * ending in `.gz` is inflated, and completes at its end. Unsubscribing releases the descriptor, the watcher and the
 * timer.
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
    const polling = new Polling();
    let isLastRead = false;
    async function* look(): AsyncGenerator<Chunk> {
      if (!isLastRead) await waitForTurn();
      const looked = polling.looking();
      let grew = false;
      for await (const chunk of newChunks(path, reader, isLastRead)) {
        grew = true;
        yield chunk;
        if (ready) await ready();
      }
      looked({ grew, needsPolling: reader.needsPolling });
    }
    return (follow ? wakeUps(reader, polling, options) : of(true)).pipe(
      tap((isLast) => {
        isLastRead = isLast;
      }),
      coalesce(look),
      finalize(() => reader.close()),
    );
  });
}
