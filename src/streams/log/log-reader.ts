import type { Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { isGone, unlessGone } from "../errors.ts";
import type { Chunk } from "../shapes.ts";
import { inflate, isGzipped } from "./inflate.ts";
import { identityOf, OpenFile } from "./open-file.ts";

/** Reads start small, since many readers want only one page, and grow from there. */
const FIRST_READ_BYTES = 4096;
const MAX_READ_BYTES = 256 * 1024;
/** Each read takes in this much of the one before. If that has changed, the file was truncated and has regrown. */
const OVERLAP_BYTES = 256;
const NOTHING = Buffer.alloc(0);

export interface ReaderOptions {
  readonly from: "start" | "end" | number;
  readonly mustExist: boolean;
  readonly orGzipped: boolean;
  readonly reopen: boolean;
}

/** A position in whichever file a path names, kept across truncation and rotation. It reads only when asked. */
export class LogReader {
  /** A gzipped file has been read, and cannot grow. */
  finished = false;
  readonly path: string;
  readonly #options: ReaderOptions;
  #file: OpenFile | undefined;
  #offset = 0;
  #overlap: Buffer = NOTHING;
  #readAtMtime = 0;
  #closed = false;

  constructor(path: string, options: ReaderOptions) {
    this.path = path;
    this.#options = options;
    this.#file = this.#openFirst();
    const { from } = options;
    if (typeof from === "number") this.#offset = from;
    else if (from === "end" && this.#file) {
      this.#offset = this.#file.opened.size;
      this.#overlap = this.#file.lastBytes(OVERLAP_BYTES);
      this.finished = isGzipped(this.#file.path);
    }
  }

  /** Changes when the reader moves on to another file. */
  get identity(): string | undefined {
    return this.#file && identityOf(this.#file.opened);
  }

  /** Everything between the position and the end of the log as it stands now, one bounded read at a time. */
  async *catchUp(): AsyncGenerator<Chunk> {
    const named = this.#options.reopen ? await stat(this.path).catch(unlessGone) : undefined;
    if (this.#closed || this.finished) return;
    this.#file ??= this.#openFirst();
    const file = this.#file;
    if (!file) return;
    if (isGzipped(file.path)) {
      this.finished = true;
      return yield* inflate(file, this.#offset);
    }
    const isCurrent = named !== undefined && identityOf(named) === this.identity;
    yield* this.#readUpTo(file, isCurrent ? named : file.stat());
    // A writer may go on with the rotated file for a while, so stay until the new one is in use.
    if (named && !isCurrent && (named.size > 0 || !named.isFile())) yield* this.#moveOn();
  }

  close(): void {
    this.#closed = true;
    this.#file?.close();
  }

  async *#readUpTo(file: OpenFile, { size, mtimeMs }: Stats): AsyncGenerator<Chunk> {
    if (size < this.#offset) yield this.#restart();
    if (size === this.#offset && mtimeMs === this.#readAtMtime) return;
    this.#readAtMtime = mtimeMs;
    for (let reads = 0; reads === 0 || this.#offset < size; reads++) {
      const length = Math.min(FIRST_READ_BYTES * 4 ** reads, MAX_READ_BYTES, size - this.#offset);
      const known = this.#overlap.length;
      const read = await file.read(this.#offset - known, known + length);
      if (!read.subarray(0, known).equals(this.#overlap)) {
        yield this.#restart();
        continue;
      }
      if (read.length === known) return;
      const chunk = { bytes: read.subarray(known), offset: this.#offset, reset: false };
      this.#offset += chunk.bytes.length;
      this.#overlap = Buffer.from(read.subarray(-OVERLAP_BYTES));
      yield chunk;
    }
  }

  async *#moveOn(): AsyncGenerator<Chunk> {
    const next = this.#closed ? undefined : this.#tryOpen(this.path);
    if (!next) return;
    this.#file?.close();
    this.#file = next;
    yield this.#restart();
    yield* this.#readUpTo(next, next.opened);
  }

  #restart(): Chunk {
    this.#offset = 0;
    this.#overlap = NOTHING;
    return { bytes: NOTHING, offset: 0, reset: true };
  }

  #openFirst(): OpenFile | undefined {
    const { mustExist, orGzipped } = this.#options;
    const file = this.#tryOpen(this.path) ?? (orGzipped ? this.#tryOpen(`${this.path}.gz`) : undefined);
    return file ?? (mustExist ? new OpenFile(this.path) : undefined);
  }

  #tryOpen(path: string): OpenFile | undefined {
    try {
      return new OpenFile(path);
    } catch (error) {
      if (isGone(error)) return undefined;
      throw error;
    }
  }
}
