import { hash } from "node:crypto";
import { appendFileSync, closeSync, fstatSync, statSync } from "node:fs";
import { firstValueFrom, map, type Observable, type ObservableInput } from "rxjs";
import { isGone, messageOf } from "../../errors.ts";
import { isGzipped, readIndex } from "../../log/inflate.ts";
import { marker, stripMarkers } from "../../log/markers.ts";
import { OpenFile } from "../../log/open-file.ts";
import { type TailOptions, tailFile } from "../../log/tail-file.ts";
import type { Chunk, Passage } from "../../shapes.ts";
import { type SanitizeOptions, sanitize } from "../../text/sanitize.ts";

const FINGERPRINT_BYTES = 256;

export interface Extent {
  /** Raw bytes, also once the log is gzipped. */
  readonly size: number;
  readonly modifiedAt: number;
}

/** A task's log file, plain or gzipped, as streams without our markers. */
export class TaskLog {
  /** The plain file's path. It changes once, when a foreground command becomes a task. */
  path: string;
  readonly nonce: string;
  /** The model was given the path, so the file stays plain. */
  pinned = false;
  /** The descriptor that the command writes through, while it can. */
  #fd: number | undefined;

  constructor(path: string, nonce: string, fd?: number) {
    this.path = path;
    this.nonce = nonce;
    this.#fd = fd;
  }

  /** What the command has written so far. It is right even after someone has deleted the file. */
  written(): number {
    if (this.#fd !== undefined) return fstatSync(this.#fd).size;
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }

  async extent(): Promise<Extent> {
    const file = this.#open();
    try {
      const index = isGzipped(file.path) ? await readIndex(file) : undefined;
      return { size: index?.size ?? file.opened.size, modifiedAt: file.opened.mtimeMs };
    } finally {
      file.close();
    }
  }

  chunks(options: TailOptions): Observable<Chunk> {
    return tailFile(this.path, { keepAlive: false, orGzipped: true, reopen: false, ...options }).pipe(
      stripMarkers(this.nonce),
    );
  }

  /** What is there now. */
  read(from: number, options?: SanitizeOptions): Observable<Passage> {
    return this.chunks({ from, follow: false }).pipe(sanitize(options));
  }

  /** What is there and what comes, up to a last read when `until` emits. Bytes past the offset `end()` are left out. */
  follow(from: number, until: ObservableInput<unknown>, end?: () => number | undefined): Observable<Passage> {
    const cut = (chunk: Chunk): Chunk => {
      const room = (end?.() ?? Number.POSITIVE_INFINITY) - chunk.offset;
      return room < chunk.bytes.length ? { ...chunk, bytes: chunk.bytes.subarray(0, Math.max(0, room)) } : chunk;
    };
    return this.chunks({ from, until }).pipe(map(cut), sanitize());
  }

  /** A hash of the bytes just before `offset`, or `undefined` if they cannot be read. */
  async fingerprint(offset: number): Promise<string | undefined> {
    const from = Math.max(0, offset - FINGERPRINT_BYTES);
    const first = firstValueFrom(tailFile(this.path, { from, follow: false, orGzipped: true }));
    const chunk = await first.catch(() => undefined);
    const isWhole = chunk?.offset === from && chunk.bytes.length >= offset - from;
    return isWhole ? hash("sha256", chunk.bytes.subarray(0, offset - from)).slice(0, 16) : undefined;
  }

  /** Says, to someone who follows the file, why there is no exit marker. */
  async mark(kind: "LIMIT" | "GONE"): Promise<void> {
    if (this.#fd !== undefined) appendFileSync(this.#fd, `${marker(kind, this.nonce)}\n`);
  }

  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) closeSync(fd);
  }

  #open(): OpenFile {
    for (const path of [this.path, `${this.path}.gz`]) {
      try {
        return new OpenFile(path);
      } catch (error) {
        if (!isGone(error)) throw new Error(`Cannot read ${path}: ${messageOf(error)}`);
      }
    }
    throw new Error(`${this.path} no longer exists (ENOENT)`);
  }
}
