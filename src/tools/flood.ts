import { closeSync, createWriteStream, existsSync, openSync, renameSync, rmSync, type WriteStream } from "node:fs";
import { finished } from "node:stream/promises";
import type { BashOperations, BashToolDetails } from "@earendil-works/pi-coding-agent";
import { auditTime, Subject, tap } from "rxjs";
import { type LogError, messageOf } from "../streams/errors.ts";
import { guarded } from "../streams/guarded.ts";
import { quietScheduler } from "../streams/quiet-scheduler.ts";
import { countLines } from "../streams/text/lines.ts";
import { textOf, UPDATE_MS } from "./live-view.ts";
import { PAGE, type Result } from "./reply.ts";

type Exec = BashOperations["exec"];

/** Up to this size, output goes to Pi's tool as it comes. */
const FLOOD_BYTES = 2 * 2 ** 20;
/** More than Pi's tool remembers of the output's end, which is four pages at most. */
const TAIL_BYTES = 5 * PAGE.maxBytes;
const NEWLINE = 0x0a;

/** Puts an empty file of ours at `path`. Whoever has the old one open writes on, unseen. */
function takeOver(path: string): WriteStream {
  const draft = `${path}.new`;
  const fd = openSync(draft, "wx", 0o600);
  try {
    renameSync(draft, path);
  } catch (error) {
    closeSync(fd);
    rmSync(draft, { force: true });
    throw error;
  }
  return createWriteStream(path, { fd });
}

/**
 * Spares Pi's tool the middle of a large output, which it would decode and re-encode only to show the end. We write
 * its full-output file instead, and give it blank lines for those that nobody will see, so that it still counts right.
 */
export class Flood {
  readonly #logError: LogError;
  /** What Pi's tool has had, for as long as its file may yet be taken over. */
  #head: Buffer[] | undefined = [];
  /** What it has yet to get: older pieces, which may have been blanked, and then the newest. */
  readonly #older: Buffer[] = [];
  readonly #newest: Buffer[] = [];
  #newestBytes = 0;
  /** The bytes that blanking has taken out so far, and how many of those Pi's count lacks already. */
  #blankedBytes = 0;
  #uncountedBytes = 0;
  #path: string | undefined;
  #file: WriteStream | undefined;
  #failure: string | undefined;

  constructor(logError: LogError) {
    this.#logError = logError;
  }

  /** `exec`, with its output passed through this. */
  around(exec: Exec): Exec {
    return async (script, cwd, options) => {
      const holds = new Subject<void>();
      const handOvers = holds.pipe(
        auditTime(UPDATE_MS, quietScheduler),
        tap(() => this.#handOver(options.onData)),
      );
      const pace = guarded(handOvers, "flood", this.#logError);
      let size = 0;
      const onData = (piece: Buffer): void => {
        size += piece.length;
        if (size > FLOOD_BYTES) {
          this.#hold(piece);
          holds.next();
        } else {
          this.#head?.push(piece);
          options.onData(piece);
        }
      };
      try {
        return await exec(script, cwd, { ...options, onData });
      } finally {
        pace.unsubscribe();
        if (size > FLOOD_BYTES) this.#handOver(options.onData);
        if (this.#file) await finished(this.#file.end()).catch((error) => this.#fail(error));
      }
    };
  }

  /** An update or the result of Pi's tool, as it would be had the tool seen everything. Every update must pass here. */
  corrected(result: Result): Result {
    const { fullOutputPath, ...details } = (result.details ?? {}) as BashToolDetails;
    if (!this.#file) this.#path = fullOutputPath;
    if (!this.#file || !fullOutputPath || !details.truncation) return result;
    const truncation = { ...details.truncation, totalBytes: details.truncation.totalBytes + this.#uncountedBytes };
    if (this.#failure === undefined) return { ...result, details: { ...details, truncation, fullOutputPath } };
    const { full_output_path: _lost, ...data } = (result.structuredContent ?? {}) as Record<string, unknown>;
    const output = `[... ${truncation.totalBytes - truncation.outputBytes} bytes omitted ...]\n\n${truncation.content}`;
    return {
      ...result,
      content: [{ type: "text", text: this.correctedText(textOf(result)) }],
      details: { ...details, truncation, fullOutputError: this.#failure },
      ...(result.structuredContent !== undefined && {
        structuredContent: { ...data, output, truncated: true, full_output_error: this.#failure },
      }),
    };
  }

  correctedText(text: string): string {
    if (this.#failure === undefined) return text;
    return text.replace(`Full output: ${this.#path}`, () => `Could not save the full output: ${this.#failure}`);
  }

  /** Call it once Pi's tool has returned. A file that is cut short would pass for the full output. */
  dispose(): void {
    if (this.#failure !== undefined && this.#path) rmSync(this.#path, { force: true });
  }

  #hold(piece: Buffer): void {
    if (this.#file?.writable) this.#file.write(piece);
    this.#newest.push(piece);
    this.#newestBytes += piece.length;
    this.#blankOlder();
  }

  #blankOlder(): void {
    while (this.#file && this.#newestBytes - (this.#newest[0]?.length ?? 0) >= TAIL_BYTES) {
      const piece = this.#newest.shift() as Buffer;
      // Pi measures the line that is still open, so a piece that ends inside one stays whole.
      const blank = piece.at(-1) === NEWLINE ? Buffer.alloc(countLines(piece.toString("latin1")), NEWLINE) : piece;
      this.#older.push(blank);
      this.#newestBytes -= piece.length;
      this.#blankedBytes += piece.length - blank.length;
    }
  }

  #handOver(onData: (bytes: Buffer) => void): void {
    if (this.#head) this.#startFile(this.#head);
    const pieces = [...this.#older.splice(0), ...this.#newest.splice(0)];
    this.#newestBytes = 0;
    this.#uncountedBytes = this.#blankedBytes;
    // In one piece, or an update could show the blank lines.
    if (pieces.length > 0) onData(Buffer.concat(pieces));
  }

  /** If Pi has no file, or it cannot be taken over, Pi's tool gets all of the output. */
  #startFile(head: readonly Buffer[]): void {
    this.#head = undefined;
    if (!this.#path || !existsSync(this.#path)) return;
    try {
      this.#file = takeOver(this.#path).on("error", (error) => this.#fail(error));
    } catch (error) {
      this.#logError("full output", error);
      return;
    }
    for (const piece of [...head, ...this.#newest]) this.#file.write(piece);
    this.#blankOlder();
  }

  #fail(error: unknown): void {
    this.#failure ??= messageOf(error);
  }
}
