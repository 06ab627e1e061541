import { EMPTY, map, type OperatorFunction, pipe, switchMap, throwError } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { after } from "../time.ts";
import { joinPieces } from "./join-pieces.ts";
import { MAX_LINE_BYTES } from "./line-cutter.ts";

/** An unfinished line that has stood this long is taken for a prompt, and shown. */
export const PROMPT_MS = 1000;

export interface LinesOptions {
  /** How long an unfinished line must stand before it is emitted as `partial`. `Infinity` is never. Default: 1000. */
  readonly partialAfterMs?: number;
  /** A line of more raw bytes than this comes in pieces. Default, and the least: 65536. */
  readonly maxBytes?: number;
}

/** Explains the mistake of leaving out `sanitize()`, which in plain JavaScript no compiler catches. */
export function checkCleaned(operator: string, piece: object): void {
  if (!("text" in piece)) throw new TypeError(`${operator}: it takes text, so put sanitize() before it`);
}

/** The lines of one passage. */
export function linesOf(passage: Passage): Line[] {
  const { text, everyFrame, partial, gap, clears } = passage;
  const texts = text.split("\n");
  const redraws = everyFrame === text ? undefined : everyFrame.split("\n");
  const unterminated = !partial && texts.length === 1;
  return passage.lineEnds().map((end, index, ends) => {
    const start = index === 0 ? passage.start : (ends[index - 1] as number);
    const line: Line = { text: texts[index] as string, start, end, partial };
    if (!redraws && !unterminated && !gap && !clears) return line;
    const frames = redraws?.[index]?.split("\r").filter(Boolean) ?? [];
    return {
      ...line,
      ...(clears?.[index] ? { clears: clears[index] } : {}),
      ...(unterminated && { unterminated }),
      ...(frames.some((frame) => frame !== line.text) && { frames }),
      ...(gap && index === 0 && { gap }),
    };
  });
}

/** The newlines in `text`. */
export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The newlines in `bytes`. It looks at four bytes at a time, which is several times as quick as a search for each. */
export function countNewlines(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [count, at] = [0, 0];
  for (const last = bytes.length - 4; at <= last; at += 4) {
    const four = view.getInt32(at, true) ^ 0x0a0a0a0a;
    // A newline is now a zero byte, and only such a byte gets its top bit set. The product adds those bits up.
    const tops = ~(((four & 0x7f7f7f7f) + 0x7f7f7f7f) | four) & 0x80808080;
    count += Math.imul(tops >>> 7, 0x01010101) >>> 24;
  }
  for (; at < bytes.length; at++) if (bytes[at] === 0x0a) count++;
  return count;
}

/**
 * Splits the output of `sanitize()` into lines. Finished lines come once each, and their offsets tile the file.
 * An unfinished line that has stood for a second, such as a prompt, also comes early, marked `partial`.
 */
export function lines(options: LinesOptions = {}): OperatorFunction<Passage, Line> {
  const { partialAfterMs = PROMPT_MS, maxBytes = MAX_LINE_BYTES } = options;
  if (!(maxBytes >= MAX_LINE_BYTES))
    return () => throwError(() => new RangeError(`"maxBytes" must be ${MAX_LINE_BYTES} or more, not ${maxBytes}`));
  const split: OperatorFunction<Passage, Line> = switchMap((passage) => {
    checkCleaned("lines", passage);
    if (passage.partial && passage.text === "") return EMPTY;
    if (!passage.partial || partialAfterMs === 0) return linesOf(passage);
    if (partialAfterMs === Number.POSITIVE_INFINITY) return EMPTY;
    return after(partialAfterMs).pipe(map(() => linesOf(passage)[0] as Line));
  });
  return maxBytes > MAX_LINE_BYTES ? pipe(split, joinPieces(maxBytes)) : split;
}
