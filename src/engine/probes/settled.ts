import { catchError, concatMap, EMPTY, type Observable, of, scan, startWith, switchMap, takeUntil } from "rxjs";
import type { Passage } from "../../streams/shapes.ts";
import { countLines } from "../../streams/text/lines.ts";
import type { Task } from "../task/task.ts";
import { endsAs } from "./await-task.ts";

const AT_PROMPT_MS = 60;
const ON_SCREEN_MS = 150;
const BETWEEN_LINES_MS = 400;

interface SettleOptions {
  /** Where in the log the answer begins. */
  readonly from: number;
  /** How many lines of the output are only the terminal's echo of the input. */
  readonly echoedLines: number;
  /** How long to wait for an answer to begin. */
  readonly patienceMs: number;
}

/** A blank screen is a program that has yet to draw. */
const showsScreen = ({ execution }: Task): boolean =>
  execution?.screen?.isPainted === true && execution.screen.text() !== "";

/** A program's answer seems complete: soon if it ends in a prompt, later if more lines may follow. */
export function outputSettles(
  task: Task,
  { from, echoedLines, patienceMs }: SettleOptions,
): Observable<{ kind: "settled" }> {
  const { after } = task.clock;
  const measure = (seen: { lines: number }, { text, partial }: Passage): { lines: number; quietMs: number } => {
    const lines = seen.lines + countLines(text);
    if (partial && text !== "" && lines >= echoedLines) return { lines, quietMs: AT_PROMPT_MS };
    return { lines, quietMs: lines > echoedLines ? BETWEEN_LINES_MS : patienceMs };
  };
  const settled = task.log.follow(from, task.ended).pipe(
    catchError(() => EMPTY),
    scan(measure, { lines: 0, quietMs: patienceMs }),
    startWith(undefined),
    switchMap((seen) => {
      if (!seen) return after(patienceMs);
      // The emulator draws a little behind the log, so it is asked after the shortest wait.
      const rest = (): number => (showsScreen(task) ? ON_SCREEN_MS : seen.quietMs) - AT_PROMPT_MS;
      return after(AT_PROMPT_MS).pipe(concatMap(() => (rest() > 0 ? after(rest()) : of(0))));
    }),
    takeUntil(task.ended),
  );
  return endsAs("settled", settled);
}
