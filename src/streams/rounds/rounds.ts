import { mergeMap, type OperatorFunction, pipe } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { type RoundsOptions, roundEvents } from "./events.ts";
import type { Round } from "./open-round.ts";

export { isWaitingLine, totalsIn } from "./signs.ts";
export type { Round, RoundsOptions };

/**
 * Cuts the log of a command that reruns when files change into rounds, and emits each with its verdict as it ends.
 * It goes by signs that tools share, and says `passed` only where a closing line, or a server's open port, does.
 *
 * It takes the output of `sanitize()`, which shows it unfinished lines at once, or of `lines()`.
 *
 * @example
 * tailFile("tsc.log").pipe(sanitize(), rounds()).subscribe(({ verdict, text }) => console.log(verdict, text));
 */
export function rounds(options?: RoundsOptions): OperatorFunction<Passage | Line, Round> {
  return pipe(
    roundEvents(options),
    mergeMap((event) => (event.kind === "ended" ? [event.round] : [])),
  );
}
