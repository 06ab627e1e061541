import { concat, defer, mergeMap, type OperatorFunction } from "rxjs";
import type { Chunk, Passage } from "../shapes.ts";
import { stripAllButColours, stripControls } from "./clean.ts";
import { LineCutter } from "./line-cutter.ts";

export interface SanitizeOptions {
  /** Keep colour (SGR) sequences. Default: false. */
  readonly keepColors?: boolean;
  /** When the source completes, emit its unfinished last line as a finished one. Default: true. */
  readonly flush?: boolean;
}

/**
 * Decodes chunks as UTF-8 and cleans them: no escape sequences, no control characters but newline and tab, CRLF as
 * a plain line end, and each carriage-return redraw reduced to its last frame. A line is split at 64 KiB.
 *
 * Each chunk gives the lines it finishes, then a `partial` preview of the unfinished one.
 */
export function sanitize({ keepColors = false, flush = true }: SanitizeOptions = {}): OperatorFunction<Chunk, Passage> {
  return (chunks) =>
    defer(() => {
      const cutter = new LineCutter(keepColors ? stripAllButColours : stripControls);
      return concat(
        chunks.pipe(mergeMap((chunk) => cutter.push(chunk))),
        defer(() => (flush ? cutter.flush() : [])),
      );
    });
}
