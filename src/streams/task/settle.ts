import { concatMap, defer, map, type OperatorFunction, of, startWith, switchMap, take } from "rxjs";
import type { Passage } from "../shapes.ts";
import { countLines } from "../text/lines.ts";
import { after } from "../time.ts";

const AT_PROMPT_MS = 60;
const ON_SCREEN_MS = 150;
const BETWEEN_LINES_MS = 400;

export interface SettleOptions {
  /** How many lines of the output are only the terminal's echo of the input. */
  readonly echoedLines: number;
  /** How long to wait for an answer to begin. */
  readonly patienceMs: number;
  /** Whether the program is showing a screen of its own. */
  readonly showsScreen: () => boolean;
}

/** Emits once a program's answer seems complete: soon if it ends in a prompt, later if more lines may follow. */
export function settle({ echoedLines, patienceMs, showsScreen }: SettleOptions): OperatorFunction<Passage, unknown> {
  return (passages) =>
    defer(() => {
      let lines = 0;
      const quietNeeded = ({ text, partial }: Passage): number => {
        lines += countLines(text);
        if (partial && text !== "" && lines >= echoedLines) return AT_PROMPT_MS;
        return lines > echoedLines ? BETWEEN_LINES_MS : patienceMs;
      };
      return passages.pipe(
        map(quietNeeded),
        startWith(undefined),
        switchMap((quietMs) => {
          if (quietMs === undefined) return after(patienceMs);
          // The emulator draws a little behind the log, so it is asked after the shortest wait.
          const rest = (): number => (showsScreen() ? ON_SCREEN_MS : quietMs) - AT_PROMPT_MS;
          return after(AT_PROMPT_MS).pipe(concatMap(() => (rest() > 0 ? after(rest()) : of(0))));
        }),
        take(1),
      );
    });
}
