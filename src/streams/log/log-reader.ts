import { type Stats, statSync } from "node:fs";
import { stat } from "node:fs/promises";
import { unlessGone } from "../errors.ts";
import type { Chunk, Gap } from "../shapes.ts";
import { FileCursor, resetAt } from "./file-cursor.ts";
import { inflate, isGzipped } from "./inflate.ts";
import { identityOf, OpenFile } from "./open-file.ts";
import { RenamedFiles } from "./renamed-files.ts";
import { openPartAt, rolledBytes, rolledParts } from "./rolled.ts";

/** After a rotation, an unfinished last line of the old file gets this long to end before the new file is read. */
const LINE_END_MS = 1000;
const GAP_LINE_BYTES = 4096;
const NEWLINE = 0x0a;

interface ReaderOptions {
  readonly from: "start" | "end" | number;
  readonly mustExist: boolean;
  readonly orGzipped: boolean;
  readonly reopen: boolean;
}

/** A position in the log that a path names, kept across truncation, rotation and rolls. It reads only when asked. */
export class LogReader {
  /** A gzipped log has been read, and cannot grow. */
  finished = false;
  readonly path: string;
  readonly #options: ReaderOptions;
  readonly #renamed = new RenamedFiles();
  #cursor: FileCursor | undefined;
  /** Where to go on while no file is open. */
  #offset = 0;
  /** Output that was dropped before the open file, until it has been told. */
  #gap: Gap | undefined;
  #isAtPath = true;
  /** When another file was first seen in use at the path. */
  #replacedAt: number | undefined;
  #closed = false;

  constructor(path: string, options: ReaderOptions) {
    this.path = path;
    this.#options = options;
    const { from, mustExist } = options;
    this.#open(from === "start" ? 0 : from);
    // `#open` passes over a missing file. Opening it directly throws the error that says so.
    if (!this.#cursor && mustExist && rolledBytes(path) === 0) this.#cursor = new FileCursor(new OpenFile(path), 0, 0);
    this.finished = from === "end" && isGzipped(this.#cursor?.file.path ?? "");
  }

  /** Changes when the reader moves on to another file. */
  get identity(): string | undefined {
    return this.#cursor && identityOf(this.#cursor.file.opened);
  }

  /** The reader waits for something that raises no event under the path's name. */
  get needsPolling(): boolean {
    return !this.#cursor || !this.#isAtPath || this.#cursor.isAtNuls || !this.#renamed.isEmpty;
  }

  /** Whether `catchUp` may have work to do. For hundreds of idle files, this costs a fraction of calling it. */
  async mayHaveNews(): Promise<boolean> {
    const named = this.needsPolling ? undefined : await stat(this.path).catch(() => undefined);
    return !named || identityOf(named) !== this.identity || !this.#cursor?.isUpToDate(named);
  }

  /** Everything between the position and the end of the log as it stands now. The last read holds nothing back. */
  async *catchUp(isLastRead = false): AsyncGenerator<Chunk> {
    for (let hasNextFile = true; hasNextFile && !this.#closed && !this.finished; ) {
      if (!this.#cursor) this.#open(this.#offset);
      if (!this.#cursor) return;
      if (this.#gap) yield await this.#passGap(this.#cursor, this.#gap);
      if (this.#closed) return;
      const isPlain = !isGzipped(this.#cursor.file.path);
      hasNextFile = yield* isPlain ? this.#readPlain(this.#cursor, isLastRead) : this.#readGzipped(this.#cursor);
    }
  }

  close(): void {
    this.#closed = true;
    this.#cursor?.file.close();
    this.#renamed.close();
  }

  /** The oldest part may begin inside a line, so reading goes on after its first newline, if that comes soon. */
  async #passGap({ file, start }: FileCursor, gap: Gap): Promise<Chunk> {
    const head = isGzipped(file.path) ? await firstChunk(inflate(file, 0)) : await file.read(0, GAP_LINE_BYTES);
    const skipped = head.subarray(0, GAP_LINE_BYTES).indexOf(NEWLINE) + 1;
    this.#cursor = new FileCursor(file, start, skipped);
    this.#gap = undefined;
    return {
      ...resetAt(start + skipped),
      gap: { bytes: gap.bytes + skipped, nextLine: gap.nextLine + Math.sign(skipped) },
    };
  }

  /** Returns whether the log goes on in another file. */
  async *#readPlain(cursor: FileCursor, isLastRead: boolean): AsyncGenerator<Chunk, boolean> {
    const named = this.#options.reopen ? await stat(this.path).catch(unlessGone) : statQuietly(this.path);
    if (this.#closed) return false;
    this.#isAtPath = named !== undefined && identityOf(named) === this.identity;
    if (!this.#isAtPath && rolledBytes(this.path) > cursor.start) {
      // A part that has been dropped is empty, which must not be taken for truncation.
      const stats = cursor.file.stat();
      if (stats.size >= cursor.offset - cursor.start) yield* cursor.read(stats, "everything");
      return this.#leave(cursor, cursor.offset);
    }
    if (!this.#renamed.isEmpty) yield* this.#renamed.drain(cursor, isLastRead);
    if (this.#isAtPath) this.#replacedAt = undefined;
    const extent = isLastRead ? "everything" : this.#replacedAt ? "whole lines" : "what has arrived";
    yield* cursor.read(this.#isAtPath && named ? named : cursor.file.stat(), extent);
    // The new file may be made long before anyone writes to it.
    if (this.#isAtPath || !this.#options.reopen || !named || (named.isFile() && named.size === 0)) return false;
    this.#replacedAt ??= Date.now();
    if (!cursor.isAtLineEnd && !isLastRead && Date.now() - this.#replacedAt < LINE_END_MS) return false;
    return yield* this.#moveOn(cursor);
  }

  async *#readGzipped(cursor: FileCursor): AsyncGenerator<Chunk, boolean> {
    let { offset } = cursor;
    for await (const chunk of inflate(cursor.file, offset - cursor.start)) {
      yield { ...chunk, offset };
      offset += chunk.bytes.length;
    }
    this.finished = rolledBytes(this.path) <= cursor.start;
    return !this.finished && this.#leave(cursor, offset);
  }

  /** Closes a rolled part that has been read up to `offset`. The end offset in its name wins, in case it was damaged. */
  #leave({ file, start }: FileCursor, offset: number): true {
    file.close();
    this.#cursor = undefined;
    this.#offset = rolledParts(this.path).find((part) => part.start === start)?.end ?? offset;
    return true;
  }

  /** Takes up the file that has replaced the one that was read. */
  async *#moveOn(old: FileCursor): AsyncGenerator<Chunk, boolean> {
    const next = this.#closed ? undefined : openPartAt(this.path, Number.POSITIVE_INFINITY, false);
    if (!next) return false;
    this.#renamed.add(old);
    const known = this.#renamed.take(identityOf(next.file.opened));
    if (known) next.file.close();
    this.#cursor = known ?? new FileCursor(next.file, next.start, 0);
    this.#replacedAt = undefined;
    yield resetAt(this.#cursor.offset);
    return true;
  }

  #open(from: number | "end"): void {
    const part = openPartAt(this.path, from === "end" ? Number.POSITIVE_INFINITY : from, this.#options.orGzipped);
    this.#offset = from === "end" ? (part?.start ?? rolledBytes(this.path)) : from;
    if (!part) return;
    const { file, start, linesBefore = 0 } = part;
    const missed = start - this.#offset;
    if (missed > 0) this.#gap = { bytes: missed, nextLine: linesBefore + 1 };
    this.#cursor = new FileCursor(file, start, from === "end" ? from : Math.max(0, -missed));
  }
}

async function firstChunk(chunks: AsyncIterable<Chunk>): Promise<Uint8Array> {
  for await (const { bytes } of chunks) return bytes;
  return new Uint8Array();
}

/** A reader that stays with its file asks only to notice a roll, so no failure matters. */
function statQuietly(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
