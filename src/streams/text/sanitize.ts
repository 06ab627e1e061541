import { concat, defer, mergeMap, type OperatorFunction } from "rxjs";
import type { Chunk, Passage } from "../shapes.ts";
import { Encoding } from "./encoding.ts";
import { LineCutter } from "./line-cutter.ts";

export interface SanitizeOptions {
  /** Keep colour (SGR) sequences. Default: false. */
  readonly keepColors?: boolean;
  /** When the source completes, emit its unfinished last line as a finished one. Default: true. */
  readonly flush?: boolean;
  /** Any label that `TextDecoder` takes, such as `"gbk"` or `"utf-16le"`. Nothing is guessed. Default: `"utf-8"`. */
  readonly encoding?: string;
}

/**
 * Decodes chunks and cleans them: no escape sequences, no control characters but newline and tab, and CRLF as a plain
 * line end. Edits within a line are replayed as a terminal would, and a line that is redrawn with `\r` is reduced to
 * its last frame. Any other `\r` shows as `␍`, and NULs between text as a space. A line is split at 64 KiB.
 *
 * Each chunk gives the lines it finishes, then a `partial` preview of the unfinished one.
 */
export function sanitize(options: SanitizeOptions = {}): OperatorFunction<Chunk, Passage> {
  const { keepColors = false, flush = true, encoding = "utf-8" } = options;
  return (chunks) =>
    defer(() => {
      const cutter = new LineCutter(new Encoding(encoding), keepColors);
      return concat(
        chunks.pipe(mergeMap((chunk) => cutter.push(chunk))),
        defer(() => (flush ? cutter.flush() : [])),
      );
    });
}
