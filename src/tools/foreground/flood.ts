import { existsSync, rmSync } from "node:fs";
import type { BashOperations, BashToolDetails } from "@earendil-works/pi-coding-agent";
import {
  auditTime,
  concat,
  connect,
  filter,
  type MonoTypeOperatorFunction,
  Subject,
  scan,
  takeLast,
  takeUntil,
  takeWhile,
  tap,
} from "rxjs";
import type { LogError } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { quietScheduler } from "../../streams/quiet-scheduler.ts";
import { countLines } from "../../streams/text/lines.ts";
import { PAGE, type Result } from "../calls/reply.ts";
import { FullOutputFile } from "./full-output-file.ts";
import { textOf, UPDATE_MS } from "./live-view.ts";

type Exec = BashOperations["exec"];
export type TextOptions = Omit<Parameters<Exec>[2], "onData"> & { onText(text: string): void };
/** As Pi's `exec`, but its output is text. Turning all of a flood into bytes would take as long as cleaning it. */
export type TextExec = (script: string, cwd: string, options: TextOptions) => ReturnType<Exec>;

/** Up to this many characters, output goes to Pi's tool as it comes. */
const FLOOD_LENGTH = 2 ** 20;
/** More than Pi's tool remembers of the output's end, which is four pages at most. */
const TAIL_LENGTH = 5 * PAGE.maxBytes;

const FIRST_UPDATE_MS = 10;

interface Piece {
  readonly text: string;
  /** Its size in the file, once that is ours. */
  bytes: number;
}

/**
 * Joins the pieces of the first few milliseconds, until they pass a page. Pi names its file only in an update of that
 * size, and makes no second update for 100 ms, in which a flood would pile up here.
 */
const joinFirst = (): MonoTypeOperatorFunction<string> =>
  connect((pieces) => {
    const first = pieces.pipe(
      scan((joined, piece) => joined + piece),
      takeWhile((joined) => joined.length <= PAGE.maxBytes, true),
      takeUntil(pieces.pipe(auditTime(FIRST_UPDATE_MS, quietScheduler))),
      takeLast(1),
    );
    return concat(first, pieces);
  });

/**
 * Spares Pi's tool the middle of a large output, which it would decode and re-encode only to show the end. We write
 * its full-output file instead, and give it blank lines for those that nobody will see, so that it still counts right.
 */
export class Flood {
  readonly #logError: LogError;
  /** What Pi's tool has had, for as long as its file may yet be taken over. */
  #head: string[] | undefined = [];
  /** What it has yet to get: older pieces, which may have been blanked, and then the newest. */
  readonly #older: string[] = [];
  readonly #newest: Piece[] = [];
  #newestLength = 0;
  /** The bytes that blanking has taken out so far, and how many of those Pi's count lacks already. */
  #blankedBytes = 0;
  #uncountedBytes = 0;
  #path: string | undefined;
  #file: FullOutputFile | undefined;

  constructor(logError: LogError) {
    this.#logError = logError;
  }

  get #failure(): string | undefined {
    return this.#file?.failure;
  }

  /** `exec`, with its output passed through this. */
  around(exec: TextExec): Exec {
    return async (script, cwd, options) => {
      const pieces = new Subject<string>();
      let size = 0;
      const handOvers = pieces.pipe(
        joinFirst(),
        filter((piece) => {
          size += piece.length;
          if (size > FLOOD_LENGTH) this.#hold(piece);
          else this.#pass(piece, options.onData);
          return size > FLOOD_LENGTH;
        }),
        auditTime(UPDATE_MS, quietScheduler),
        tap(() => this.#handOver(options.onData)),
      );
      const pace = guarded(handOvers, "flood", this.#logError);
      try {
        return await exec(script, cwd, { ...options, onText: (piece) => pieces.next(piece) });
      } finally {
        pieces.complete();
        pace.unsubscribe();
        if (size > FLOOD_LENGTH) this.#handOver(options.onData);
        await this.#file?.close();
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

  #pass(piece: string, onData: (bytes: Buffer) => void): void {
    this.#head?.push(piece);
    onData(Buffer.from(piece));
  }

  #hold(text: string): void {
    this.#tryTakeOver();
    this.#newest.push({ text, bytes: this.#file?.write(text) ?? 0 });
    this.#newestLength += text.length;
    while (this.#file && this.#newestLength - (this.#newest[0]?.text.length ?? 0) >= TAIL_LENGTH) this.#blankOldest();
  }

  #blankOldest(): void {
    const { text, bytes } = this.#newest.shift() as Piece;
    this.#newestLength -= text.length;
    // Pi measures the line that is still open, so a piece that ends inside one stays whole.
    const lines = text.endsWith("\n") ? countLines(text) : undefined;
    this.#older.push(lines === undefined ? text : "\n".repeat(lines));
    this.#blankedBytes += bytes - (lines ?? bytes);
  }

  #handOver(onData: (bytes: Buffer) => void): void {
    this.#tryTakeOver();
    this.#head = undefined;
    this.#file?.flush(); // the update that follows names the file
    // In one piece, or an update could show the blank lines.
    const text = [...this.#older.splice(0), ...this.#newest.splice(0).map((piece) => piece.text)].join("");
    this.#newestLength = 0;
    this.#uncountedBytes = this.#blankedBytes;
    if (text) onData(Buffer.from(text));
  }

  /** If Pi has no file by the first hand-over, or it cannot be replaced, Pi's tool gets all of the output. */
  #tryTakeOver(): void {
    const [head, path] = [this.#head, this.#path];
    if (!head || !path || !existsSync(path)) return;
    this.#head = undefined;
    try {
      this.#file = new FullOutputFile(path);
    } catch (error) {
      this.#logError("full output", error);
      return;
    }
    for (const text of head) this.#file.write(text);
    for (const piece of this.#newest) piece.bytes = this.#file.write(piece.text);
  }
}
