import { lastValueFrom, type Observable, takeLast, takeWhile, toArray } from "rxjs";

const FIRST_SPAN_BYTES = 4000;

type Placed = { readonly start: number };

interface Range<T> {
  /** The raw offsets of the part of the log that may be read. */
  readonly from: number;
  readonly to: number;
  readonly firstSpan: number;
  /** Look no further back than this many raw bytes. */
  readonly reach: number;
  isEnough(lines: readonly T[]): boolean;
}

/** Reads ever longer ends of a range, until one has enough whole lines. `isAll` says that it was the whole range. */
export async function readBack<W extends { readonly lines: Placed[] }>(
  readFrom: (start: number) => Promise<W>,
  { from, to, firstSpan, reach, isEnough }: Range<W["lines"][number]>,
): Promise<W & { readonly isAll: boolean }> {
  for (let span = Math.min(reach, firstSpan); ; span = Math.min(reach, span * 4)) {
    const start = Math.max(from, to - span);
    const window = await readFrom(start);
    if (start === from) return { ...window, isAll: true };
    // A window that starts in the middle of a line may start in the middle of an escape sequence or a marker.
    const whole = window.lines.filter((line) => line.start > start);
    if (isEnough(whole) || span === reach) return { ...window, ...(whole[0] && { lines: whole }), isAll: false };
  }
}

/** Up to `count` of the lines that start before the raw offset `to`. */
export async function lastLines<T extends Placed>(
  read: (from: number) => Observable<T>,
  to: number,
  count: number,
  reach = Number.POSITIVE_INFINITY,
): Promise<T[]> {
  const readFrom = async (from: number): Promise<{ lines: T[] }> => {
    const before = read(from).pipe(takeWhile(({ start }) => start < to));
    return { lines: await lastValueFrom(before.pipe(takeLast(count), toArray())) };
  };
  const isEnough = (lines: readonly T[]): boolean => lines.length >= count;
  return (await readBack(readFrom, { from: 0, to, firstSpan: FIRST_SPAN_BYTES, reach, isEnough })).lines;
}
