import type { Chunk, Passage } from "../../streams/shapes.ts";
import { Encoding } from "../../streams/text/encoding.ts";
import { LineCutter } from "../../streams/text/line-cutter.ts";
import { countLines, countNewlines } from "../../streams/text/lines.ts";
import { PAGE } from "../calls/reply.ts";

/** Pi's structured result has this much from each end of a large output. */
export const END_BYTES = 512 * 1024;

/** The cleaned start and end of an output, and how much there is of it. */
export interface Ends {
  readonly head: string;
  /** All of the output, if that is at most twice `END_BYTES`. */
  readonly tail: string;
  readonly bytes: number;
  readonly newlines: number;
  /** The size of a last line that no newline ends. */
  readonly openLineBytes: number;
  /** The raw offset just past the tail. */
  readonly offset: number;
  readonly hasInvalidUtf8: boolean;
}

const NOTHING: Ends = { head: "", tail: "", bytes: 0, newlines: 0, openLineBytes: 0, offset: 0, hasInvalidUtf8: false };

function withPassage(ends: Ends, { text, end, notUtf8 }: Passage): Ends {
  const lineStart = text.lastIndexOf("\n") + 1;
  return {
    head: ends.bytes < END_BYTES ? ends.head + text : ends.head,
    tail: (ends.tail.length > 2 * END_BYTES ? ends.tail.slice(-END_BYTES) : ends.tail) + text,
    bytes: ends.bytes + Buffer.byteLength(text),
    newlines: ends.newlines + countLines(text),
    openLineBytes: (lineStart > 0 ? 0 : ends.openLineBytes) + Buffer.byteLength(text.slice(lineStart)),
    offset: end,
    hasInvalidUtf8: ends.hasInvalidUtf8 || notUtf8 === true,
  };
}

const bufferOf = ({ bytes }: Chunk): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Whether many bytes will also be much text. A progress bar's redraws come to a single line. */
const fillsPage = (chunks: readonly Chunk[]): boolean =>
  !chunks.some((chunk) => bufferOf(chunk).includes("\r")) ||
  chunks.reduce((sum, { bytes }) => sum + countNewlines(bytes), 0) > PAGE.maxLines;

/** Cleans the two ends of an output. The lines between them, which nobody will see, are only counted. */
export class OutputEnds {
  readonly #cutter = new LineCutter(new Encoding("utf-8"), false);
  #finished = NOTHING;
  #unfinished: Passage | undefined;
  /** Chunks wait in two batches. Once the newer one is large enough to be the end, the older one is the middle. */
  #older: Chunk[] = [];
  #newer: Chunk[] = [];
  #newerBytes = 0;

  push(chunk: Chunk): void {
    this.#newer.push(chunk);
    this.#newerBytes += chunk.bytes.length;
    if (this.#newerBytes < END_BYTES) return;
    const isMiddle = this.#finished.bytes >= END_BYTES && fillsPage(this.#newer);
    for (const older of this.#older) {
      if (isMiddle) this.#count(older);
      else this.#clean(older);
    }
    this.#older = this.#newer.splice(0);
    this.#newerBytes = 0;
  }

  /** The output so far. Unless it `isOver`, a last character or escape sequence that is not whole is left out. */
  read(isOver = false): Ends {
    for (const chunk of [...this.#older.splice(0), ...this.#newer.splice(0)]) this.#clean(chunk);
    this.#newerBytes = 0;
    if (isOver) this.#add(this.#cutter.flush());
    return this.#unfinished ? withPassage(this.#finished, this.#unfinished) : this.#finished;
  }

  #add(passages: readonly Passage[]): void {
    for (const passage of passages) {
      this.#unfinished = passage.partial ? passage : undefined;
      if (!passage.partial) this.#finished = withPassage(this.#finished, passage);
    }
  }

  #clean(chunk: Chunk): void {
    this.#add(this.#cutter.push(chunk));
  }

  /** The lines that reach into the neighbouring chunks are still cleaned, so the cutter never sees a broken one. */
  #count(chunk: Chunk): void {
    const raw = bufferOf(chunk);
    const [from, to] = [raw.indexOf("\n") + 1, raw.lastIndexOf("\n") + 1];
    this.#clean({ ...chunk, bytes: raw.subarray(0, from) });
    if (to > from) {
      const { bytes, newlines } = this.#finished;
      const counted = { bytes: bytes + to - from, newlines: newlines + countNewlines(raw.subarray(from, to)) };
      this.#finished = { ...this.#finished, ...counted, tail: "", offset: chunk.offset + to };
    }
    this.#clean({ bytes: raw.subarray(to), offset: chunk.offset + to, reset: false });
  }
}
