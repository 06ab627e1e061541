import type { Chunk, Passage } from "../shapes.ts";
import { lastFrames } from "./clean.ts";
import { clearsIn } from "./clears.ts";

export const MAX_LINE_BYTES = 64 * 1024;
const MAX_ESCAPE_BYTES = 4096;
const NEWLINE = 0x0a;
const RETURN = 0x0d;
// Both read bytes as Latin-1.
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_k][^\x07\x1b]*\x1b?|[ -/]*)$/;
const UNFINISHED_CHARACTER = /(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/;

/** The length of `bytes` without a last character or escape sequence that has not arrived whole. */
function wholeLength(bytes: Buffer): number {
  const tail = bytes.toString("latin1", Math.max(0, bytes.length - MAX_ESCAPE_BYTES));
  const unfinished = UNFINISHED_ESCAPE.exec(tail) ?? UNFINISHED_CHARACTER.exec(tail.slice(-3));
  return bytes.length - (unfinished?.[0].length ?? 0);
}

/** From `index` on, buffered bytes sit at `index + shift` in the file. A removed marker starts a new run. */
interface Run {
  readonly index: number;
  readonly shift: number;
}

const offsetPast = (runs: readonly Run[], length: number): number =>
  length + (runs.findLast(({ index }) => index < length)?.shift ?? runs[0]?.shift ?? 0);

/** Cuts chunks into cleaned passages. Where it cuts depends on the bytes alone, never on how they were read. */
export class LineCutter {
  readonly #strip: (raw: string) => string;
  #bytes: Buffer = Buffer.alloc(0);
  #runs: readonly Run[] = [];
  #lineStart: number | undefined;
  /** The last frame of the unfinished line's dropped redraws, which shows if no later frame does. */
  #overdrawn = "";

  constructor(strip: (raw: string) => string) {
    this.#strip = strip;
  }

  /** The lines that `chunk` finishes, then a preview of the unfinished one. */
  push({ bytes, offset, reset }: Chunk): Passage[] {
    const passages = reset ? this.flush() : [];
    this.#append(bytes, offset);
    while (this.#bytes.length > 0) {
      const newline = this.#bytes.lastIndexOf(NEWLINE, MAX_LINE_BYTES);
      if (newline >= 0) passages.push(this.#finish(newline + 1));
      else if (this.#bytes.length > MAX_LINE_BYTES) passages.push(this.#shortenLongLine());
      else return [...passages, this.#read(wholeLength(this.#bytes), true)];
    }
    return passages;
  }

  /** The unfinished line, as a finished one. */
  flush(): Passage[] {
    const passages = this.#bytes.length > 0 ? [this.#finish(this.#bytes.length)] : [];
    this.#lineStart = undefined;
    return passages;
  }

  #append(bytes: Uint8Array, offset: number): void {
    if (bytes.length === 0) return;
    const run = { index: this.#bytes.length, shift: offset - this.#bytes.length };
    if (run.index === 0) this.#runs = [run];
    else if (run.shift !== this.#runs.at(-1)?.shift) this.#runs = [...this.#runs, run];
    this.#lineStart ??= offset;
    this.#bytes = Buffer.concat([this.#bytes, bytes]);
  }

  /** A progress bar may redraw for ever, so old frames go first. Only a line with none is split. */
  #shortenLongLine(): Passage {
    const head = this.#bytes.subarray(0, MAX_LINE_BYTES);
    const redrawn = head.lastIndexOf(RETURN) + 1;
    if (redrawn === 0) return this.#finish(wholeLength(head));
    const preview = this.#read(redrawn, true);
    this.#drop(redrawn);
    this.#overdrawn = `${preview.text.slice(-MAX_LINE_BYTES)}\r`;
    return preview;
  }

  #finish(length: number): Passage {
    const passage = this.#read(length, false);
    this.#drop(length);
    this.#lineStart = passage.end;
    this.#overdrawn = "";
    return passage;
  }

  #drop(length: number): void {
    this.#bytes = this.#bytes.subarray(length);
    const runs = this.#runs.map(({ index, shift }) => ({ index: index - length, shift: shift + length }));
    this.#runs = runs.slice(runs.findLastIndex(({ index }) => index <= 0));
  }

  #read(length: number, partial: boolean): Passage {
    const bytes = this.#bytes.subarray(0, length);
    const runs = this.#runs;
    const decoded = bytes.toString();
    const raw = offsetPast(runs, 1) === 1 && decoded.startsWith("\ufeff") ? decoded.slice(1) : decoded;
    const everyFrame = (this.#overdrawn + this.#strip(raw)).replaceAll("\r\n", "\n");
    const end = offsetPast(runs, length);
    const lineEnds = (): number[] => {
      const ends: number[] = [];
      for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) {
        ends.push(runs.length === 1 ? end - length + at + 1 : offsetPast(runs, at + 1));
      }
      return ends.length > 0 ? ends : [end];
    };
    const start = this.#lineStart ?? end;
    return { text: lastFrames(everyFrame), everyFrame, start, end, partial, lineEnds, ...clearsIn(raw) };
  }
}
