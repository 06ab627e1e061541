import { isDeepStrictEqual } from "node:util";
import { BehaviorSubject, catchError, merge, type Observable, Subject, switchMap } from "rxjs";
import { coalesce } from "../../streams/coalesce.ts";
import type { Lines } from "./lines.ts";
import { problemWords } from "./searcher.ts";
import { type Layout, type RowPosition, type Viewport, viewportAt } from "./viewport.ts";

/** A position in a log, and the rows there. Moves that come faster than they can be read are merged. */
export class Pager {
  viewport: Viewport | undefined;
  /** Emits when the rows have changed. */
  readonly changes: Observable<unknown>;
  readonly #lines: BehaviorSubject<Lines>;
  readonly #moves = new Subject<void>();
  #layout: Layout | undefined;
  #top: RowPosition | "end" = "end";
  /** Why the lines are no longer followed. */
  #failure: string | undefined;
  #readProblem: string | undefined;
  #delta = 0;
  #shareAbove = 0;
  #followsAtBottom = true;

  constructor(lines: Lines) {
    this.#lines = new BehaviorSubject(lines);
    const growth = this.#lines.pipe(
      switchMap(({ changes }) =>
        changes.pipe(
          catchError((error) => {
            this.#failure = problemWords(error);
            return [0];
          }),
        ),
      ),
    );
    this.changes = merge(this.#moves, growth).pipe(coalesce(() => this.#load()));
  }

  /** Why there are no rows to show. */
  get problem(): string | undefined {
    return this.#failure ?? this.#readProblem;
  }

  /** Moves through other lines of the same log from now on. */
  show(lines: Lines): void {
    this.#failure = undefined;
    this.#lines.next(lines);
    this.#moves.next();
  }

  get isFollowing(): boolean {
    return this.#top === "end";
  }

  /** The rows are not yet those of the last jump. */
  get isMoving(): boolean {
    return this.#top !== "end" && this.#top !== this.viewport?.rows[0];
  }

  layOut(layout: Layout): void {
    const old = this.#layout;
    if (isDeepStrictEqual(old, layout)) return;
    this.#layout = layout;
    if (old && this.#top !== "end") this.#top = { ...this.#top, row: 0 };
    this.#moves.next();
  }

  scroll(rows: number): void {
    this.#delta += rows;
    this.#followsAtBottom = true;
    this.#moves.next();
  }

  /**
   * Shows `place`, below a share of the screen, whose height may not be known yet.
   * A jump to a line stays there, even if it is on the last page.
   */
  jump(place: RowPosition | "end", shareAbove = 0): void {
    this.#top = place;
    this.#delta = 0;
    this.#shareAbove = shareAbove;
    this.#followsAtBottom = place === "end";
    this.#moves.next();
  }

  async #load(): Promise<void> {
    const [layout, from] = [this.#layout, this.#top];
    if (!layout || this.#failure) return;
    const delta = this.#delta - Math.floor(layout.height * this.#shareAbove);
    this.#delta = this.#shareAbove = 0;
    try {
      const viewport = await viewportAt(this.#lines.value, from, delta, layout);
      [this.viewport, this.#readProblem] = [viewport, undefined];
      if (this.#top !== from) return; // a jump came meanwhile
      this.#top = viewport.atBottom && this.#followsAtBottom ? "end" : (viewport.rows[0] ?? "end");
    } catch (error) {
      this.#readProblem = problemWords(error);
    }
  }
}
