import { concatMap, filter, lastValueFrom, type Observable, take, takeWhile, toArray } from "rxjs";
import { lastLines } from "../../streams/log/read-back.ts";
import type { Line, Passage } from "../../streams/shapes.ts";
import { linesOf } from "../../streams/text/lines.ts";
import type { SanitizeOptions } from "../../streams/text/sanitize.ts";
import type { LogSource } from "./source.ts";

const ONLY_COLOURS = /^(?:\x1b\[[\d;:]*m)*$/;
const MAX_SPAN_BYTES = 2 * 2 ** 20;
/** How far above the screen to look for a colour that is still on. */
const COLOUR_LOOKBACK = { lines: 40, bytes: 4000 };

/** The lines that a pager moves through: all of a log, or those that a filter picks. Offsets are the log's raw ones. */
export interface Lines {
  readonly changes: Observable<unknown>;
  start(): Promise<number>;
  size(): Promise<number>;
  from(offset: number, count: number): Promise<Line[]>;
  before(offset: number, count: number): Promise<Line[]>;
  /** The lines just above `offset`, in which a colour may have been left on. */
  aboveForColours(offset: number): Promise<Line[]>;
}

export const startOf = async (log: LogSource): Promise<number> => (await log.start?.()) ?? 0;

export const allLines = (log: LogSource): Lines => ({
  changes: log.changes,
  start: () => startOf(log),
  size: () => log.size(),
  // Only a read that begins in the dropped part is told of the gap.
  from: async (offset, count) => linesFrom(log, offset > (await startOf(log)) ? offset : 0, count),
  before: (offset, count) => linesBefore(log, offset, count),
  aboveForColours: (offset) => linesBefore(log, offset, COLOUR_LOOKBACK.lines, COLOUR_LOOKBACK.bytes),
});

/** The finished passages that start in a range. The last may reach beyond it. */
export const passagesBetween = (
  log: LogSource,
  from: number,
  to: number,
  options?: SanitizeOptions,
): Observable<Passage> =>
  log.read(from, options).pipe(
    takeWhile(({ start }) => start < to),
    filter(({ partial }) => !partial),
  );

/** Colour codes after the log's last newline do not count as one more line. */
function colouredLines(log: LogSource, from: number): Observable<Line> {
  return log.read(from, { keepColors: true }).pipe(
    filter(({ partial, text }) => !partial && !ONLY_COLOURS.test(text)),
    concatMap(linesOf),
  );
}

/** Up to `count` lines from a raw offset, in their own colours. */
const linesFrom = (log: LogSource, offset: number, count: number): Promise<Line[]> =>
  lastValueFrom(colouredLines(log, offset).pipe(take(count), toArray()));

/** Up to `count` lines that start before a raw offset. */
export const linesBefore = (log: LogSource, offset: number, count: number, reach = MAX_SPAN_BYTES): Promise<Line[]> =>
  lastLines((from) => colouredLines(log, from), offset, count, reach);

/** The first line that ends after a raw offset, which may lie inside one. */
export async function lineAfter(log: LogSource, offset: number): Promise<Line | undefined> {
  const [above] = await linesBefore(log, offset, 1);
  return above && above.end > offset ? above : (await linesFrom(log, offset, 1))[0];
}

const MAX_CARRIED_CODES = 16;

/** A colour stays on across lines, but each line is drawn alone, so it is given the codes that are in force. */
export function carryColours(lines: readonly Line[]): Line[] {
  let codes: string[] = [];
  return lines.map((line) => {
    const text = codes.join("") + line.text;
    const own = line.text.match(/\x1b\[[\d;:]*m/g) ?? [];
    const reset = own.findLastIndex((code) => /^\x1b\[0*[;m]/.test(code));
    codes = (reset < 0 ? [...codes, ...own] : own.slice(reset)).slice(-MAX_CARRIED_CODES);
    return { ...line, text };
  });
}
