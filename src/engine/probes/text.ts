import {
  catchError,
  defer,
  EMPTY,
  filter,
  firstValueFrom,
  map,
  mergeMap,
  type Observable,
  reduce,
  take,
  takeUntil,
  takeWhile,
} from "rxjs";
import type { Passage } from "../../streams/shapes.ts";
import { regexMatcher, textMatcher } from "../../streams/text/line-matcher.ts";
import { linesOf } from "../../streams/text/lines.ts";
import { waitFor } from "../../streams/text/wait-for.ts";
import type { Pattern } from "../task/spec.ts";
import type { Task } from "../task/task.ts";

const ECHO_MS = 1000;

interface Matched {
  readonly kind: "matched";
  /** Absent for text that spans lines. */
  readonly line: string | undefined;
  /** A raw offset by which the pattern had appeared. */
  readonly end: number;
}

/**
 * The pattern appears in `output`. It fails if a regex runs too long. If the log cannot be read, the read that follows
 * the wait says so.
 */
export function textAppears(output: Observable<Passage>, { text, regex = "" }: Pattern): Observable<Matched> {
  return defer(() => {
    const matcher = text ? textMatcher(text) : regexMatcher(regex, "waitForRegex");
    const readable = output.pipe(catchError(() => EMPTY));
    return (text ? readable.pipe(waitFor(text)) : readable).pipe(
      map((passage): Matched => {
        const [line] = matcher(passage);
        return { kind: "matched", line: line?.text, end: (line ?? passage).end };
      }),
      filter(({ line }) => Boolean(text) || line !== undefined),
      take(1),
    );
  });
}

/** Whether the log, as it is now, has the pattern from `offset` on. */
export const isInLog = (task: Task, pattern: Pattern, offset: number): Promise<boolean> =>
  firstValueFrom(textAppears(task.log.read(offset), pattern)).then(Boolean, () => false);

/** Where the answer begins, after a terminal's echo of the lines that were typed at `from`. */
export function echoEnd(task: Task, from: number, typed: readonly string[]): Observable<number> {
  return task.log.follow(from, task.ended).pipe(
    catchError(() => EMPTY),
    mergeMap((passage) => (passage.partial ? [] : linesOf(passage))),
    take(typed.length),
    takeWhile(({ text }, index) => text.includes(typed[index]?.trim() ?? "")),
    takeUntil(task.clock.after(ECHO_MS)),
    reduce((_, { end }) => end, from),
  );
}
