import { isUtf8 } from "node:buffer";
import type { Chunk, Gap, Passage } from "../shapes.ts";
import { asPlain, cleanLines, clearsIn } from "./clean-lines.ts";
import type { Encoding } from "./encoding.ts";
import type { Cleaned } from "./line-replay.ts";
import { plainText } from "./plain-text.ts";

export const MAX_LINE_BYTES = 64 * 1024;
/** When 64 KiB of a line come to less text than this, they are redraws or a hole, and the line is not split. */
const MAX_SUMMARY_LENGTH = 4096;
/** An unfinished line is previewed after every read, so what it has replayed is summed up once it is this long. */
const PREVIEW_BYTES = 1024;
/** This many NULs at the end of a file are a hole, not an empty last line. */
const MIN_HOLE_BYTES = 16;

/** From `index` on, buffered bytes sit at `index + shift` in the file. A removed marker starts a new run. */
interface Run {
  readonly index: number;
  readonly shift: number;
}

const offsetPast = (runs: readonly Run[], length: number): number =>
  length + (runs.findLast(({ index }) => index < length)?.shift ?? runs[0]?.shift ?? 0);

/** A read may start inside a character, which says nothing about the encoding. */
function isValidUtf8(bytes: Buffer, mayStartInside: boolean): boolean {
  const skipped = mayStartInside ? /^[\x80-\xbf]*/.exec(bytes.toString("latin1", 0, 3))?.[0].length : 0;
  return isUtf8(bytes.subarray(skipped));
}

const shortSummary = ({ summary }: Cleaned): string | undefined =>
  summary !== undefined && summary.length < MAX_SUMMARY_LENGTH ? summary : undefined;

/** Cuts chunks into cleaned passages. Where it cuts depends on the bytes alone, never on how they were read. */
export class LineCutter {
  readonly #encoding: Encoding;
  readonly #keepColors: boolean;
  #bytes: Buffer = Buffer.alloc(0);
  #runs: readonly Run[] = [];
  #lineStart: number | undefined;
  /** Where the bytes began, or began again after a reset. */
  #firstOffset = 0;
  /** A short text that stands for the bytes of the unfinished line that were let go. */
  #summary = "";
  /** A summary that also covers `length` buffered bytes. Only previews use it, since it depends on the reads. */
  #previewed: { readonly summary: string; readonly length: number } | undefined;
  /** What was missed before the unfinished line. */
  #gap: Gap | undefined;

  constructor(encoding: Encoding, keepColors: boolean) {
    this.#encoding = encoding;
    this.#keepColors = keepColors;
  }

  /** The lines that `chunk` finishes, then a preview of the unfinished one. */
  push({ bytes, offset, reset, gap }: Chunk): Passage[] {
    const passages = reset ? this.flush() : [];
    if (gap) this.#gap = { ...gap, bytes: gap.bytes + (this.#gap?.bytes ?? 0) };
    this.#append(bytes, offset);
    while (this.#bytes.length > 0) {
      const linesEnd = this.#encoding.pastLast("\n", this.#bytes, MAX_LINE_BYTES);
      if (linesEnd > 0) passages.push(this.#finish(linesEnd));
      else if (this.#bytes.length >= MAX_LINE_BYTES + this.#encoding.width) passages.push(this.#shortenLongLine());
      else return [...passages, this.#preview()];
    }
    return passages;
  }

  /** The unfinished line, as a finished one. */
  flush(): Passage[] {
    const isNul = this.#bytes.every((byte) => byte === 0);
    const last = this.#bytes.length > 0 ? this.#finish(this.#bytes.length) : undefined;
    this.#lineStart = undefined;
    if (!last) return [];
    const isHole = isNul && last.text === "" && last.end - last.start >= MIN_HOLE_BYTES;
    return [isHole ? { ...last, lineEnds: () => [] } : last];
  }

  #append(bytes: Uint8Array, offset: number): void {
    if (bytes.length === 0) return;
    const run = { index: this.#bytes.length, shift: offset - this.#bytes.length };
    if (run.index === 0) this.#runs = [run];
    else if (run.shift !== this.#runs.at(-1)?.shift) this.#runs = [...this.#runs, run];
    if (this.#lineStart === undefined) this.#firstOffset = offset;
    this.#lineStart ??= offset;
    this.#bytes = Buffer.concat([this.#bytes, bytes]);
  }

  #preview(): Passage {
    const { summary, length: from } = this.#previewed ?? { summary: this.#summary, length: 0 };
    const length = Math.max(from, this.#encoding.wholeLength(this.#bytes));
    const raw = summary + this.#decode(from, length);
    const cleaned = cleanLines(raw, this.#keepColors);
    const shorter = length - from > PREVIEW_BYTES ? shortSummary(cleaned) : undefined;
    if (shorter !== undefined && shorter.length < raw.length / 2) this.#previewed = { summary: shorter, length };
    return this.#passage(length, raw, cleaned, true);
  }

  /** A progress bar may redraw for ever, so its old frames are let go. Only a line with much text is split. */
  #shortenLongLine(): Passage {
    const head = this.#bytes.subarray(0, MAX_LINE_BYTES);
    // A `\r` is judged by the whole piece after it, so the cut goes before the last one.
    const lastReturn = this.#encoding.pastLast("\r", head, MAX_LINE_BYTES) - this.#encoding.width;
    const length = lastReturn > MAX_LINE_BYTES / 2 ? lastReturn : this.#encoding.wholeLength(head);
    const raw = this.#summary + this.#decode(0, length);
    const cleaned = cleanLines(raw, this.#keepColors);
    const summary = shortSummary(cleaned);
    if (summary === undefined) return this.#finish(length === lastReturn ? length + this.#encoding.width : length);
    const preview = this.#passage(length, raw, cleaned, true);
    this.#drop(length);
    this.#summary = summary;
    return preview;
  }

  #finish(length: number): Passage {
    const plain = this.#plainText(length);
    const raw = plain ?? this.#summary + this.#decode(0, length);
    const cleaned = plain === undefined ? cleanLines(raw, this.#keepColors) : asPlain(plain);
    const passage = this.#passage(length, raw, cleaned, false);
    this.#drop(length);
    this.#lineStart = passage.end;
    this.#summary = "";
    this.#gap = undefined;
    return passage;
  }

  /** The quick way, for a flood. The start of a file takes the usual one, since it may have a byte order mark. */
  #plainText(length: number): string | undefined {
    const applies = this.#encoding.isUtf8 && !this.#keepColors && !this.#summary && offsetPast(this.#runs, 1) > 1;
    return applies ? plainText(this.#bytes.subarray(0, length)) : undefined;
  }

  #drop(length: number): void {
    this.#bytes = this.#bytes.subarray(length);
    this.#previewed = undefined;
    const runs = this.#runs.map(({ index, shift }) => ({ index: index - length, shift: shift + length }));
    this.#runs = runs.slice(runs.findLastIndex(({ index }) => index <= 0));
  }

  #decode(from: number, to: number): string {
    const text = this.#encoding.decode(this.#bytes.subarray(from, to));
    return offsetPast(this.#runs, from + 1) === 1 && text.startsWith("\ufeff") ? text.slice(1) : text;
  }

  /** The passage that ends after `length` bytes. */
  #passage(length: number, raw: string, { text, everyFrame, isPlain }: Cleaned, partial: boolean): Passage {
    const bytes = this.#bytes.subarray(0, length);
    const runs = this.#runs;
    const end = offsetPast(runs, length);
    const start = this.#lineStart ?? end;
    const lineEnds = (): number[] => {
      const ends = this.#encoding.lineEnds(bytes, runs.length === 1 ? end - length : 0);
      if (ends.length === 0) return [end];
      return runs.length === 1 ? ends : ends.map((index) => offsetPast(runs, index));
    };
    const mayStartInside = start > 0 && start === this.#firstOffset;
    const notUtf8 = this.#encoding.isUtf8 && raw.includes("\ufffd") && !isValidUtf8(bytes, mayStartInside);
    // The first frame of a progress bar has covered nothing yet, but its `\r` shows that more will come.
    const isFirstFrame = partial && everyFrame === text && raw.includes("\r");
    return {
      text,
      everyFrame: isFirstFrame ? `${text}\r` : everyFrame,
      start,
      end,
      partial,
      lineEnds,
      ...(!isPlain && clearsIn(raw)),
      ...(notUtf8 && { notUtf8 }),
      ...(this.#gap && { gap: this.#gap }),
    };
  }
}
