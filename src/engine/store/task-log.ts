import { hash } from "node:crypto";
import { appendFileSync, closeSync, existsSync, fstatSync, openSync, statSync } from "node:fs";
import { firstValueFrom, map, type Observable, type ObservableInput, type OperatorFunction, pipe, tap } from "rxjs";
import { messageOf, unlessGone } from "../../streams/errors.ts";
import { readIndex } from "../../streams/log/gzip-index.ts";
import { isGzipped } from "../../streams/log/inflate.ts";
import type { RollState } from "../../streams/log/log-roller.ts";
import { marker, stripMarkers } from "../../streams/log/markers.ts";
import { OpenFile } from "../../streams/log/open-file.ts";
import { rollStateOf } from "../../streams/log/roll-state.ts";
import { betweenRolls, type OpenPart, openPartAt, rolledBytes } from "../../streams/log/rolled.ts";
import { type TailOptions, tailFile } from "../../streams/log/tail-file.ts";
import type { Chunk, Gap, Passage } from "../../streams/shapes.ts";
import { type SanitizeOptions, sanitize } from "../../streams/text/sanitize.ts";
import { TimeFile } from "./time-file.ts";

const FINGERPRINT_BYTES = 256;

export interface Extent {
  /** Raw bytes, also once the log is gzipped. */
  readonly size: number;
  readonly modifiedAt: number;
}

const rawSize = (file: OpenFile): number =>
  (isGzipped(file.path) ? readIndex(file)?.size : undefined) ?? file.opened.size;

/** Another Pi that follows the task may gzip its log before this one has seen the end. */
function ownFileSize(path: string): number {
  const plain = statSync(path, { throwIfNoEntry: false });
  if (plain) return plain.size;
  let gzipped: OpenFile | undefined;
  try {
    gzipped = new OpenFile(`${path}.gz`);
    return rawSize(gzipped);
  } catch {
    // It is gone or damaged, which a read of it will say.
    return 0;
  } finally {
    gzipped?.close();
  }
}

/** A task's log file, plain or gzipped, as streams without our markers. */
export class TaskLog {
  /** The plain file's path. It changes once, when a foreground command becomes a task. */
  path: string;
  readonly nonce: string;
  readonly times: TimeFile = new TimeFile(this);
  /** The model was given the path, so the file stays plain. */
  pinned = false;
  /** The limit that the command was started with, if it is known. */
  limitBytes: number | undefined;
  /** Something that was read from it was not UTF-8. */
  hasInvalidUtf8 = false;
  /** The descriptor that the command writes through, while it can and until the log rolls. */
  #fd: number | undefined;

  constructor(path: string, nonce: string, fd?: number) {
    this.path = path;
    this.nonce = nonce;
    this.#fd = fd;
  }

  /** What the command has written so far. It is right even after someone has deleted or gzipped the file. */
  written(): number {
    // The descriptor stays with the first file, so a roll between these two looks does no harm.
    if (this.#fd !== undefined && this.rolledBytes() === 0) return fstatSync(this.#fd).size;
    return betweenRolls(this.path, (start) => start + ownFileSize(this.path));
  }

  /** The log's offset at the start of its own file: 0 unless it has rolled. */
  rolledBytes(): number {
    return rolledBytes(this.path);
  }

  /** It has rolled, and only the older part is left. That is also true for an instant during a roll. */
  lacksNewestFile(): boolean {
    return !existsSync(this.path) && !existsSync(`${this.path}.gz`) && this.rolledBytes() > 0;
  }

  /** What rolls have dropped from the offset `from` on. */
  async gapAt(from: number): Promise<Gap | undefined> {
    if (from >= this.rolledBytes()) return undefined;
    return (await firstValueFrom(this.chunks({ from, follow: false }), { defaultValue: undefined }))?.gap;
  }

  async extent(): Promise<Extent> {
    const part = this.#openNewest();
    // For an instant during a roll, the log has no file of its own.
    if (!part) return { size: this.written(), modifiedAt: Date.now() };
    const { file, start } = part;
    try {
      return { size: start + rawSize(file), modifiedAt: file.opened.mtimeMs };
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
    return this.chunks({ from, follow: false }).pipe(this.#cleaned(options));
  }

  /** What is there and what comes, up to a last read when `until` emits. Bytes past the offset `end()` are left out. */
  follow(from: number, until: ObservableInput<unknown>, end?: () => number | undefined): Observable<Passage> {
    const cut = (chunk: Chunk): Chunk => {
      const room = (end?.() ?? Number.POSITIVE_INFINITY) - chunk.offset;
      return room < chunk.bytes.length ? { ...chunk, bytes: chunk.bytes.subarray(0, Math.max(0, room)) } : chunk;
    };
    return this.chunks({ from, until }).pipe(map(cut), this.#cleaned());
  }

  /** As `sanitize`, and sets `hasInvalidUtf8` if it meets such bytes. */
  #cleaned(options?: SanitizeOptions): OperatorFunction<Chunk, Passage> {
    return pipe(
      sanitize(options),
      tap(({ notUtf8 = false }) => {
        this.hasInvalidUtf8 ||= notUtf8;
      }),
    );
  }

  /** A hash of the bytes just before `offset`, or `undefined` if they cannot be read. */
  async fingerprint(offset: number): Promise<string | undefined> {
    const from = Math.max(0, offset - FINGERPRINT_BYTES);
    const first = firstValueFrom(tailFile(this.path, { from, follow: false, orGzipped: true }));
    const chunk = await first.catch(() => undefined);
    const isWhole = chunk?.offset === from && chunk.bytes.length >= offset - from;
    return isWhole ? hash("sha256", chunk.bytes.subarray(0, offset - from)).slice(0, 16) : undefined;
  }

  /** What a further run needs in order to write on. It calls `release` once it is over. */
  async reopen(begunAt: number): Promise<{ fd?: number; rollState?: RollState; release(): void }> {
    const rollState = await rollStateOf(this.path, begunAt).catch(unlessGone);
    if (this.rolledBytes() === 0) return { rollState, release() {} };
    const fd = openSync(this.path, "a", 0o600);
    return { fd, rollState, release: () => closeSync(fd) };
  }

  /** Tells someone who follows the file of an end that no wrapper has marked. */
  async mark(kind: "LIMIT" | "GONE" | "EXIT", code?: number): Promise<void> {
    if (this.#fd === undefined) return;
    const line = `${marker(kind, this.nonce)}${code === undefined ? "" : `:${code}`}\n`;
    appendFileSync(this.rolledBytes() > 0 ? this.path : this.#fd, line, { mode: 0o600 });
  }

  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) closeSync(fd);
  }

  #openNewest(): OpenPart | undefined {
    try {
      const part = openPartAt(this.path, Number.POSITIVE_INFINITY, true);
      if (part || this.rolledBytes() > 0) return part;
    } catch (error) {
      throw new Error(`Cannot read ${this.path}: ${messageOf(error)}`);
    }
    throw new Error(`${this.path} no longer exists (ENOENT)`);
  }
}
