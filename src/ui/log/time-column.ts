import type { Theme } from "@earendil-works/pi-coding-agent";
import { BehaviorSubject, catchError, firstValueFrom, type Observable, of, switchMap, tap } from "rxjs";
import type { Span, Times } from "../../streams/log/timeline.ts";
import type { Line } from "../../streams/shapes.ts";
import { clockWords, isExact, parseTime, spanWords } from "../../wording/time.ts";
import { fit } from "../parts/fit.ts";
import { lineAfter } from "./lines.ts";
import type { LogSource } from "./source.ts";
import type { ScreenRow } from "./viewport.ts";

/** A mark for a time that is only a bound, and `10:42:07`. */
const WIDTH = 9;

/** The times at which lines arrived, to the left of the log. */
export class TimeColumn {
  readonly changes: Observable<unknown>;
  readonly #source: LogSource;
  readonly #isShown = new BehaviorSubject(false);
  #times: Times | undefined;

  constructor(source: LogSource) {
    this.#source = source;
    const times = source.times.pipe(catchError(() => of(undefined))); // the pager says why the log cannot be read
    this.changes = this.#isShown.pipe(
      switchMap((isShown) => (isShown ? times : of(undefined))),
      tap((found) => {
        this.#times = found;
      }),
    );
  }

  get width(): number {
    return this.#isShown.value ? WIDTH : 0;
  }

  toggle(): void {
    this.#isShown.next(!this.#isShown.value);
  }

  /** The first line that arrived after a time that the person typed. Rejects if that is no time. */
  async lineAt(text: string): Promise<Line | undefined> {
    const time = parseTime(text, Date.now(), "time");
    if (!this.#isShown.value) this.toggle();
    const offset = (await firstValueFrom(this.#source.times)).offsetAfter(time);
    return lineAfter(this.#source, offset);
  }

  /** Puts a time before the first of the drawn rows, and before each at which it changes. */
  beside(drawn: string[], rows: readonly ScreenRow[], theme: Theme, width: number): string[] {
    if (this.width === 0 || rows.length === 0) return drawn;
    const labels = this.#spansOf(rows).map((span) =>
      span ? (isExact(span) ? " " : "≤") + clockWords(span.to, span.to) : "",
    );
    return drawn.map((row, at) => {
      const label = labels[at] === labels[at - 1] ? "" : (labels[at] ?? "");
      return fit(theme.fg("dim", label.padEnd(WIDTH)) + row, width);
    });
  }

  /** What the column has no room for: the bounds of the first time that has them, or else the top line's date. */
  remark(rows: readonly ScreenRow[]): string {
    const spans = this.#spansOf(rows);
    const [top, now] = [spans[0]?.to, Date.now()];
    const vague = spans.find((span) => span && !isExact(span));
    if (vague) return `≤ means ${spanWords(vague, now)}`;
    return top && clockWords(top, now) !== clockWords(top, top) ? `from ${clockWords(top, now)}` : "";
  }

  #spansOf(rows: readonly ScreenRow[]): (Span | undefined)[] {
    return rows.map(({ line }) => this.#times?.of(line));
  }
}
