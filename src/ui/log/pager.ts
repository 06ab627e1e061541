import { distinctUntilChanged, map, merge, NEVER, type Observable, Subject, takeUntil } from "rxjs";
import { coalesce } from "../../streams/coalesce.ts";
import { messageOf } from "../../streams/errors.ts";
import { every } from "../../streams/time.ts";
import type { ListItem } from "../list-item.ts";
import { type Layout, type RowPosition, type Viewport, viewportAt } from "./viewport.ts";

/** A flood redraws no faster than this. */
const GROWTH_MS = 100;

/** A position in a log, and the rows there. Moves that come faster than they can be read are merged. */
export class Pager {
  viewport: Viewport | undefined;
  problem: string | undefined;
  /** Emits when the rows have changed. */
  readonly changes: Observable<unknown>;
  readonly #item: ListItem;
  readonly #moves = new Subject<void>();
  #layout: Layout | undefined;
  #top: RowPosition | "end" = "end";
  #delta = 0;
  #followsAtBottom = true;

  constructor(item: ListItem) {
    this.#item = item;
    const growth = every(GROWTH_MS).pipe(
      takeUntil(item.task?.logClosed ?? NEVER),
      map(() => item.log.written()),
      distinctUntilChanged(),
    );
    this.changes = merge(this.#moves, growth, item.task?.states ?? NEVER).pipe(coalesce(() => this.#load()));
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
    if (old?.width === layout.width && old.height === layout.height && old.wrap === layout.wrap) return;
    this.#layout = layout;
    if (old && this.#top !== "end") this.#top = { ...this.#top, row: 0 };
    this.#moves.next();
  }

  scroll(rows: number): void {
    this.#delta += rows;
    this.#followsAtBottom = true;
    this.#moves.next();
  }

  /** Shows `place`, with `rowsAbove` of context. A jump to a line stays there, even if it is on the last page. */
  jump(place: RowPosition | "end", rowsAbove = 0): void {
    this.#top = place;
    this.#delta = -rowsAbove;
    this.#followsAtBottom = place === "end";
    this.#moves.next();
  }

  async #load(): Promise<void> {
    const [layout, from, delta] = [this.#layout, this.#top, this.#delta];
    if (!layout) return;
    this.#delta = 0;
    try {
      const viewport = await viewportAt(this.#item.log, from, delta, layout);
      [this.viewport, this.problem] = [viewport, undefined];
      if (this.#top !== from) return; // a jump came meanwhile
      this.#top = viewport.atBottom && this.#followsAtBottom ? "end" : (viewport.rows[0] ?? "end");
    } catch (error) {
      this.problem = `log unavailable: ${messageOf(error)}`;
    }
  }
}
