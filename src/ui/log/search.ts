import { concat, concatMap, defer, EMPTY, filter, map, type Observable, of, range, takeLast, takeWhile } from "rxjs";
import type { Line, Passage } from "../../streams/shapes.ts";
import { passagesBetween } from "./lines.ts";
import type { LinePicker } from "./query.ts";
import type { LogSource } from "./source.ts";

export const BACKWARD_WINDOW_BYTES = 4 * 2 ** 20;

/** Bytes searched since the last step, and the line if one was found. */
interface SearchProgress {
  readonly bytes: number;
  readonly hit?: Line | undefined;
}

const hitsBefore = (passage: Passage, pick: LinePicker, to: number): Line[] =>
  pick(passage).filter(({ start }) => start < to);

function forward(log: LogSource, pick: LinePicker, from: number, to: number): Observable<SearchProgress> {
  return passagesBetween(log, from, to).pipe(
    map((passage) => ({
      bytes: passage.end - passage.start,
      hit: hitsBefore(passage, pick, to)[0],
    })),
  );
}

/** Files read only forwards, so this takes the last hit of each window, from the nearest window back. */
function backward(log: LogSource, pick: LinePicker, from: number, to: number): Observable<SearchProgress> {
  const inWindow = (index: number): Observable<SearchProgress> => {
    const top = to - index * BACKWARD_WINDOW_BYTES;
    const start = Math.max(from, top - BACKWARD_WINDOW_BYTES);
    // A window skips its first line, which may be cut. The next one reaches a byte further, and reads it whole.
    const isWhole = (line: Line): boolean => start === from || line.start > start;
    const end = index === 0 ? top : top + 1;
    const hits = passagesBetween(log, start, end).pipe(
      map((passage) => ({ bytes: 0, hit: hitsBefore(passage, pick, end).findLast(isWhole) })),
      filter(({ hit }) => hit !== undefined),
    );
    return concat(hits.pipe(takeLast(1)), of({ bytes: top - start }));
  };
  return to > from ? range(Math.ceil((to - from) / BACKWARD_WINDOW_BYTES)).pipe(concatMap(inWindow)) : EMPTY;
}

/** Searches the whole log from a line's offset, around the end if need be. It stops at the first hit. */
export function search(
  log: LogSource,
  pick: LinePicker,
  offset: number,
  direction: 1 | -1,
): Observable<SearchProgress> {
  return defer(() => log.size()).pipe(
    concatMap((size) =>
      direction === 1
        ? concat(forward(log, pick, offset, size), forward(log, pick, 0, offset))
        : concat(backward(log, pick, 0, offset), backward(log, pick, offset, size)),
    ),
    takeWhile(({ hit }) => !hit, true),
  );
}
