import { concatMap, defer, endWith, from, lastValueFrom, type Observable, startWith, take, tap, toArray } from "rxjs";
import { coalesce } from "../../streams/coalesce.ts";
import type { Line, Passage } from "../../streams/shapes.ts";
import { withoutColours } from "../../streams/text/clean.ts";
import { linesOf } from "../../streams/text/lines.ts";
import { atMostEvery } from "../../streams/time.ts";
import { type Lines, passagesBetween, startOf } from "./lines.ts";
import type { LinePicker } from "./query.ts";
import { GROWTH_MS, type LogSource } from "./source.ts";

/** Matches this close together are read back in one go. */
const SPAN_BYTES = 16 * 1024;

/** Raw offsets, from a picked line's start to a picked line's end. */
interface Span {
  readonly start: number;
  readonly end: number;
}

/**
 * The lines of a log that a filter picks. While `changes` is subscribed, the log is read once and then followed, and
 * only the spans in which such lines lie are kept. So memory stays small however many match, and no move reads far.
 */
export class FilteredLines implements Lines {
  readonly changes: Observable<unknown>;
  /** The first pass over the log is over. */
  isComplete = false;
  /** The raw offset up to which the log has been filtered. */
  scannedTo = 0;
  readonly #source: LogSource;
  readonly #pick: LinePicker;
  #spans: Span[] = [];

  constructor(source: LogSource, pick: LinePicker) {
    this.#source = source;
    this.#pick = pick;
    this.changes = source.changes.pipe(
      startWith(0),
      coalesce(() => this.#scan()),
      atMostEvery(GROWTH_MS),
    );
  }

  start(): Promise<number> {
    return startOf(this.#source);
  }

  size(): Promise<number> {
    return this.#source.size();
  }

  from(offset: number, count: number): Promise<Line[]> {
    const lines = from(this.#spans.filter(({ end }) => end > offset)).pipe(
      concatMap(({ start, end }) => this.#linesIn({ start: Math.max(start, offset), end })),
    );
    return lastValueFrom(lines.pipe(take(count), toArray()));
  }

  async before(offset: number, count: number): Promise<Line[]> {
    const nearestFirst = from(this.#spans.filter(({ start }) => start < offset).reverse()).pipe(
      concatMap(({ start, end }) => this.#linesIn({ start, end: Math.min(end, offset) }).pipe(toArray())),
      concatMap((lines) => lines.reverse()),
    );
    return (await lastValueFrom(nearestFirst.pipe(take(count), toArray()))).reverse();
  }

  async aboveForColours(): Promise<Line[]> {
    return [];
  }

  #linesIn({ start, end }: Span): Observable<Line> {
    return passagesBetween(this.#source, start, end, { keepColors: true }).pipe(
      concatMap((passage) => {
        const text = withoutColours(passage.text);
        const picked = new Set(this.#pick({ ...passage, text, everyFrame: text }).map((line) => line.start));
        return linesOf(passage).filter((line) => line.start < end && picked.has(line.start));
      }),
    );
  }

  #scan(): Observable<unknown> {
    const passages = defer(() => this.#source.size()).pipe(
      concatMap((size) => {
        if (size < this.scannedTo) [this.#spans, this.scannedTo] = [[], 0]; // someone truncated the log
        return passagesBetween(this.#source, this.scannedTo, size);
      }),
      tap((passage) => this.#record(passage)),
    );
    const complete = (): void => {
      this.isComplete = true;
    };
    return passages.pipe(tap({ complete }), endWith(0));
  }

  #record(passage: Passage): void {
    for (const { start, end } of this.#pick(passage)) {
      const last = this.#spans.at(-1);
      if (last && (start < last.end || end - last.start <= SPAN_BYTES))
        this.#spans[this.#spans.length - 1] = { start: last.start, end };
      else this.#spans.push({ start, end });
    }
    // An unfinished last line is looked at again once it has grown.
    this.scannedTo = passage.text.endsWith("\n") ? passage.end : passage.start;
  }
}
