import { defer, filter, map, type OperatorFunction, pipe, reduce } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import type { DigestOptions } from "./compose.ts";
import { type Digest, Digester } from "./digester.ts";
import type { DigestLine } from "./trouble.ts";

export type { Digest, DigestLine, DigestOptions };

function textOf(piece: Passage | Line): string {
  return "everyFrame" in piece || piece.unterminated ? piece.text : `${piece.text}\n`;
}

function checked(name: string, value: number): number {
  if (!(value >= 0)) throw new RangeError(`"${name}" must be 0 or more, not ${value}`);
  return Math.floor(value);
}

function readLog(options: DigestOptions): OperatorFunction<Passage | Line, Digester> {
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
      );
    });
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
export const digest = (options: DigestOptions = {}): OperatorFunction<Passage | Line, Digest> =>
  pipe(
    readLog(options),
    map((log) => log.digest()),
  );

/** As `digest()`, but where they explain the log, only each failure's name, message and place, and the totals. */
export const briefDigest = (options: DigestOptions = {}): OperatorFunction<Passage | Line, Digest> =>
  pipe(
    readLog(options),
    map((log) => log.brief()),
  );

/** The errors of a command that succeeded, other than those in `shown`. Empty if it has none. */
export const errorsBeyond = (shown: string, maxBytes: number): OperatorFunction<Passage | Line, string> =>
  pipe(
    readLog({ maxBytes }),
    map((log) => log.errorsBeyond(shown)),
  );
