// When each part of a log arrived, worked out from looks at its size.

/** A timeline that grows past this many stretches makes one of its older half. */
const MAX_STRETCHES = 50_000;

/** At the time `at`, the log had `size` bytes. Leaving a mark out makes the answers wider, but never wrong. */
export type Mark = readonly [at: number, size: number];

/** Something happened between these two times. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/** The bytes after the stretch before, up to the offset `end`, and when they arrived. */
interface Stretch extends Span {
  readonly end: number;
}

/** The index of the first stretch that holds `offset` or lies beyond it. */
function indexAt(stretches: readonly Stretch[], offset: number): number {
  let [low, high] = [0, stretches.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((stretches[middle] as Stretch).end > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

export type Times = Pick<Timeline, "of" | "offsetAfter">;

export class Timeline {
  #stretches: Stretch[];

  /** In the order of the log. That is not the order of time if the clock was set back. */
  constructor(stretches: Stretch[] = []) {
    this.#stretches = stretches;
  }

  /** `marks` are in the order of their sizes. */
  static of(marks: readonly Mark[]): Timeline {
    return new Timeline(
      marks.flatMap(([at, end], index) => {
        const [before, size] = marks[index - 1] ?? [at, end];
        return end > size ? { end, from: Math.min(before, at), to: Math.max(before, at) } : [];
      }),
    );
  }

  /** The log's size, as far as this timeline knows. */
  get end(): number {
    return this.#stretches.at(-1)?.end ?? 0;
  }

  /** The log has grown to `stretch.end`, or was truncated to it. */
  add(stretch: Stretch): void {
    // Nothing says whether what a truncation has left is old or new.
    if (stretch.end < this.end) this.#stretches = [{ ...stretch, from: this.#stretches[0]?.from ?? stretch.from }];
    else this.#stretches.push(stretch);
    if (this.#stretches.length <= MAX_STRETCHES) return;
    const older = this.#stretches.splice(0, MAX_STRETCHES / 2);
    const times = older.flatMap(({ from, to }) => [from, to]);
    this.#stretches.unshift({ end: older.at(-1)?.end ?? 0, from: Math.min(...times), to: Math.max(...times) });
  }

  /** When the last byte of a line arrived. `undefined` if it is beyond `end`. */
  of({ end }: { readonly end: number }): Span | undefined {
    return this.#stretches[indexAt(this.#stretches, end - 1)];
  }

  /** The offset before which nothing arrived after `time`. */
  offsetAfter(time: number): number {
    return this.#stretches.findLast(({ to }) => to <= time)?.end ?? 0;
  }
}

/** Merges the lines of several logs. Each log keeps its own order, whatever its times say. */
export function inOrderOfTime<T extends { readonly span: Span }>(logs: readonly (readonly T[])[]): T[] {
  const keyed = logs.flatMap((lines) => {
    let latest = Number.NEGATIVE_INFINITY;
    return lines.map((line) => {
      latest = Math.max(latest, line.span.to);
      return { line, latest };
    });
  });
  return keyed.sort((a, b) => a.latest - b.latest).map(({ line }) => line);
}

/** At most `most` of the marks, which lie further apart the older they are. Both ends of a long silence stay. */
export function thinned(marks: readonly Mark[], most: number): readonly Mark[] {
  const now = marks.at(-1)?.[0] ?? 0;
  let kept = marks;
  for (let fineness = most; kept.length > most; fineness /= 2) {
    // Powers of two, so that what one thinning has kept, the next can keep too.
    const widthAt = (at: number): number => 2 ** Math.floor(Math.log2((1 + Math.abs(now - at)) / fineness));
    kept = marks.filter(([at], index) => {
      const [before, next, width] = [marks[index - 1]?.[0], marks[index + 1]?.[0], widthAt(at)];
      if (before === undefined || next === undefined) return true;
      return Math.abs(at - before) > width || Math.floor(at / width) !== Math.floor(next / width);
    });
  }
  return kept;
}
