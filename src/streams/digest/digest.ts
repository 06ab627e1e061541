import { defer, filter, map, type OperatorFunction, reduce } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import type { DigestOptions } from "./compose.ts";
import { type Digest, Digester } from "./digester.ts";

export type { DigestLine } from "./trouble.ts";
export type { Digest, DigestOptions };

function textOf(piece: Passage | Line): string {
  return "everyFrame" in piece || piece.unterminated ? piece.text : `${piece.text}\n`;
}

function checked(name: string, value: number): number {
  if (!(value >= 0)) throw new RangeError(`"${name}" must be 0 or more, not ${value}`);
  return Math.floor(value);
}

/**
 * Reduces a log to what says why it failed: trouble lines with their context and line numbers, then the last lines,
 * with counted gaps between. Passing tests are left out, and a JSON test report becomes counts and failures.
 *
 * It takes the output of `sanitize()`, which is faster, or of `lines()`, and emits once, when the source completes.
 * Its memory is bounded, and the result does not depend on how the log was split into reads.
 *
 * @example
 * tailFile("build.log", { follow: false }).pipe(sanitize(), digest()).subscribe(({ text }) => console.log(text));
 */
export function digest(options: DigestOptions = {}): OperatorFunction<Passage | Line, Digest> {
  const { maxBytes = 4096, tailLines = 20, beforeLine = Infinity } = options;
  return (source) =>
    defer(() => {
      const limits = { maxBytes: checked("maxBytes", maxBytes), tailLines: checked("tailLines", tailLines) };
      return source.pipe(
        filter((piece) => !piece.partial),
        reduce(
          (digester, piece) => {
            if (piece.gap) digester.skipTo(piece.gap.nextLine);
            digester.push(textOf(piece));
            return digester;
          },
          new Digester({ ...limits, beforeLine }),
        ),
        map((digester) => digester.finish()),
      );
    });
}
