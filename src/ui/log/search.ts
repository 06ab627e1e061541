import { concat, concatMap, defer, EMPTY, filter, map, type Observable, of, range, takeLast, takeWhile } from "rxjs";
import type { Line, Passage } from "../../streams/shapes.ts";
import type { TaskLog } from "../../streams/task/index.ts";
import { isTrouble, mayHoldTrouble } from "../../streams/text/digest/trouble.ts";
import { linesOf } from "../../streams/text/lines.ts";

export const BACKWARD_WINDOW_BYTES = 4 * 2 ** 20;

/** What a search looks for. */
export interface LineTest {
  /** A quick look at many lines at once. If it says no, none of them matches. */
  mayMatchIn(text: string): boolean;
  matches(line: string): boolean;
}

export const TROUBLE: LineTest = { mayMatchIn: mayHoldTrouble, matches: isTrouble };

/** Plain text. It ignores case unless it has a capital. */
export const patternFor = (query: string): RegExp =>
  new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), query === query.toLowerCase() ? "i" : "");

export const testFor = (pattern: RegExp): LineTest => ({
  mayMatchIn: (text) => pattern.test(text),
  matches: (line) => pattern.test(line),
});

/** Bytes searched since the last step, and the line if one was found. */
export interface SearchProgress {
  readonly bytes: number;
  readonly hit?: Line | undefined;
}

const passagesBetween = (log: TaskLog, from: number, to: number): Observable<Passage> =>
  log.read(from).pipe(
    takeWhile(({ start }) => start < to),
    filter(({ partial }) => !partial),
  );

const candidates = (passage: Passage, test: LineTest, to: number): Line[] =>
  test.mayMatchIn(passage.text) ? linesOf(passage).filter(({ start }) => start < to) : [];

function forward(log: TaskLog, test: LineTest, from: number, to: number): Observable<SearchProgress> {
  return passagesBetween(log, from, to).pipe(
    map((passage) => ({
      bytes: passage.end - passage.start,
      hit: candidates(passage, test, to).find(({ text }) => test.matches(text)),
    })),
  );
}

/** Files read only forwards, so this takes the last hit of each window, from the nearest window back. */
function backward(log: TaskLog, test: LineTest, from: number, to: number): Observable<SearchProgress> {
  const inWindow = (index: number): Observable<SearchProgress> => {
    const top = to - index * BACKWARD_WINDOW_BYTES;
    const start = Math.max(from, top - BACKWARD_WINDOW_BYTES);
    // A window skips its first line, which may be cut. The next one reaches a byte further, and reads it whole.
    const isHit = (line: Line): boolean => (start === from || line.start > start) && test.matches(line.text);
    const end = index === 0 ? top : top + 1;
    const hits = passagesBetween(log, start, end).pipe(
      map((passage) => ({ bytes: 0, hit: candidates(passage, test, end).findLast(isHit) })),
      filter(({ hit }) => hit !== undefined),
    );
    return concat(hits.pipe(takeLast(1)), of({ bytes: top - start }));
  };
  return to > from ? range(Math.ceil((to - from) / BACKWARD_WINDOW_BYTES)).pipe(concatMap(inWindow)) : EMPTY;
}

/** Searches the whole log from a line's offset, around the end if need be. It stops at the first hit. */
export function search(log: TaskLog, test: LineTest, offset: number, direction: 1 | -1): Observable<SearchProgress> {
  return defer(() => log.extent()).pipe(
    concatMap(({ size }) =>
      direction === 1
        ? concat(forward(log, test, offset, size), forward(log, test, 0, offset))
        : concat(backward(log, test, 0, offset), backward(log, test, offset, size)),
    ),
    takeWhile(({ hit }) => !hit, true),
  );
}
