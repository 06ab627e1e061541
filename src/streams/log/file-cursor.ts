import type { Stats } from "node:fs";
import type { Chunk } from "../shapes.ts";
import type { OpenFile } from "./open-file.ts";

/** Reads start small, since many readers want only one page, and grow from there. */
const FIRST_READ_BYTES = 4096;
const MAX_READ_BYTES = 256 * 1024;
/** Each read takes in this much of the one before. If that has changed, the file was truncated and has regrown. */
const OVERLAP_BYTES = 256;
/** A network file system shows NULs for bytes that have not arrived. NULs that stay this long are really there. */
const ARRIVAL_MS = 1000;
/** A single NUL is common in real text, such as UTF-16, and is never waited for. */
const TWO_NULS = Buffer.alloc(2);
const NEWLINE = 0x0a;
const NOTHING = Buffer.alloc(0);

export const resetAt = (offset: number): Chunk => ({ bytes: NOTHING, offset, reset: true });

/** `"whole lines"` stops after the last newline. `"everything"` is for the last read: it waits for no NULs. */
type ReadExtent = "whole lines" | "what has arrived" | "everything";

/** A position in one open plain file, kept across truncation. */
export class FileCursor {
  readonly file: OpenFile;
  /** The log's offset at the file's first byte. It is above 0 in a log that has rolled. */
  readonly start: number;
  #position: number;
  #overlap: Buffer = NOTHING;
  #readAtMtime = 0;
  /** NULs before this position are a hole or real output. */
  #settledTo: number;
  /** When the cursor stopped at NULs, and the file's size then. */
  #atNuls: { readonly since: number; readonly size: number } | undefined;

  constructor(file: OpenFile, start: number, position: number | "end") {
    this.file = file;
    this.start = start;
    this.#position = position === "end" ? file.opened.size : position;
    this.#settledTo = file.opened.size;
    if (position === "end") this.#overlap = file.lastBytes(OVERLAP_BYTES);
  }

  get offset(): number {
    return this.start + this.#position;
  }

  get isAtNuls(): boolean {
    return this.#atNuls !== undefined;
  }

  get isAtLineEnd(): boolean {
    return lineEndIn(this.#overlap, this.#position - this.#overlap.length) === this.#overlap.length;
  }

  isUpToDate({ size, mtimeMs }: Stats): boolean {
    return size === this.#position && mtimeMs === this.#readAtMtime;
  }

  /** What lies between the position and `size`, one bounded read at a time. */
  async *read(stats: Stats, extent: ReadExtent): AsyncGenerator<Chunk> {
    const { size, mtimeMs } = stats;
    if (size < this.#position) yield this.#restart();
    if (this.isUpToDate(stats)) return;
    this.#readAtMtime = mtimeMs;
    let ahead: Promise<Buffer> | undefined;
    for (let reads = 0; reads === 0 || this.#position < size; reads++) {
      const read = await (ahead ?? this.#readNext(Math.min(FIRST_READ_BYTES * 4 ** reads, MAX_READ_BYTES), size));
      ahead = undefined;
      if (!this.#continues(read)) {
        yield this.#restart();
        continue;
      }
      const known = this.#knownLength(read);
      let bytes = read.subarray(known);
      if (extent !== "everything") bytes = bytes.subarray(0, await this.#arrivedLength(bytes, size));
      if (extent === "whole lines") bytes = bytes.subarray(0, this.#wholeLinesLength(bytes, size));
      if (bytes.length === 0) return;
      const chunk = { bytes, offset: this.offset, reset: false };
      this.#position += bytes.length;
      this.#overlap = Buffer.from(read.subarray(0, known + bytes.length).subarray(-OVERLAP_BYTES));
      // In a long run of full reads, the next is made while this one is in use.
      if (bytes.length === MAX_READ_BYTES && this.#position < size) ahead = this.#readNext(MAX_READ_BYTES, size);
      ahead?.catch(() => {}); // the reader may leave before it
      yield chunk;
    }
  }

  #readNext(most: number, size: number): Promise<Buffer> {
    const { length } = this.#overlap;
    return this.file.read(this.#position - length, length + Math.min(most, size - this.#position));
  }

  /** Whether `read` starts with the overlap. A NUL that has been filled in, or a short read, is no truncation. */
  #continues(read: Buffer): boolean {
    const overlap = this.#overlap;
    if (overlap.equals(read.subarray(0, overlap.length))) return true;
    return overlap.every((byte, index) => byte === 0 || byte === (read[index] ?? byte));
  }

  /** How much of `read` was passed on before. Steps back if that ended in one NUL which has become a real byte. */
  #knownLength(read: Buffer): number {
    const overlap = this.#overlap;
    if (overlap.at(-1) === 0 && overlap.at(-2) !== 0 && read[overlap.length - 1]) {
      this.#position--;
      this.#overlap = overlap.subarray(0, -1);
    }
    return this.#overlap.length;
  }

  /** NULs at the end of the file wait until something follows them. Those between text wait for a moment. */
  async #arrivedLength(bytes: Buffer, size: number): Promise<number> {
    const waiting = this.#atNuls;
    this.#atNuls = undefined;
    if (!bytes.includes(TWO_NULS)) return bytes.length;
    const hasWaited = waiting !== undefined && Date.now() - waiting.since >= ARRIVAL_MS;
    if (hasWaited) this.#settledTo = Math.max(this.#settledTo, waiting.size);
    const isTrailing = TWO_NULS.equals(bytes.subarray(-2)) && TWO_NULS.equals(await this.file.read(size - 2, 2));
    const textEnd = isTrailing ? bytes.findLastIndex((byte) => byte !== 0) + 1 : bytes.length;
    const unsettled = bytes.indexOf(TWO_NULS, Math.max(0, Math.min(bytes.length, this.#settledTo - this.#position)));
    const length = unsettled < 0 ? textEnd : Math.min(unsettled, textEnd);
    if (length === 0) this.#atNuls = waiting && !hasWaited ? waiting : { since: Date.now(), size };
    return length;
  }

  /** A line that is longer than the read cannot be held back. */
  #wholeLinesLength(bytes: Buffer, size: number): number {
    return lineEndIn(bytes, this.#position) || (this.#position + bytes.length < size ? bytes.length : 0);
  }

  #restart(): Chunk {
    this.#position = 0;
    this.#overlap = NOTHING;
    // A writer that does not append leaves a hole after a truncation.
    this.#settledTo = Number.POSITIVE_INFINITY;
    return resetAt(this.offset);
  }
}

/** The index just past the last newline in bytes read at `position`, or 0. In UTF-16LE a NUL completes the newline. */
function lineEndIn(bytes: Buffer, position: number): number {
  const end = bytes.lastIndexOf(NEWLINE) + 1;
  return end > 0 && bytes[end] === 0 && (position + end) % 2 === 1 ? end + 1 : end;
}
