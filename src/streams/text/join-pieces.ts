import { concat, defer, mergeMap, type OperatorFunction } from "rxjs";
import type { Line } from "../shapes.ts";
import { MAX_LINE_BYTES } from "./line-cutter.ts";

/** A shorter line with no newline is the last of its file, and nothing more of it will come. */
const isPiece = ({ unterminated, start, end }: Line): boolean => !!unterminated && end - start > MAX_LINE_BYTES / 2;

/** Puts together the pieces into which `sanitize()` splits a long line, up to `maxBytes` raw bytes of them. */
export function joinPieces(maxBytes: number): OperatorFunction<Line, Line> {
  return (lines) =>
    defer(() => {
      let held: Line | undefined;
      function take(line: Line): Line[] {
        const earlier = held;
        const goesOn = earlier?.end === line.start && line.end - earlier.start <= maxBytes;
        const { frames: _frames, ...rest } = line;
        const whole = goesOn
          ? { ...rest, text: earlier.text + line.text, start: earlier.start, ...(earlier.gap && { gap: earlier.gap }) }
          : line;
        held = isPiece(line) ? whole : goesOn && line.partial ? earlier : undefined;
        return [...(earlier && !goesOn ? [earlier] : []), ...(isPiece(line) ? [] : [whole])];
      }
      return concat(
        lines.pipe(mergeMap((line) => (held || line.unterminated ? take(line) : [line]))),
        defer(() => (held ? [held] : [])),
      );
    });
}
