import type { Theme } from "@earendil-works/pi-coding-agent";
import { catchError, concatMap, EMPTY, merge, type Observable, tap } from "rxjs";
import type { Task } from "../../engine/index.ts";
import { type DigestLine, digest } from "../../streams/digest/digest.ts";
import { allLines } from "../log/lines.ts";
import { Pager } from "../log/pager.ts";
import { GUTTER, logRows } from "../log/rows.ts";
import { sourceOf } from "../log/source.ts";
import { fit, RESET } from "../parts/fit.ts";
import { mostTelling, troubleOf } from "../parts/trouble.ts";

/** What the list shows of the selected task: its last lines or, if it failed or is in trouble, the lines that say why. */
export class Preview {
  readonly changes: Observable<unknown>;
  readonly #item: Task;
  readonly #pager: Pager;
  /** A digest of the log, once the task has failed. */
  #failure: readonly DigestLine[] = [];

  constructor(item: Task) {
    this.#item = item;
    const source = sourceOf(item);
    this.#pager = new Pager(allLines(source));
    const failure = item.ended.pipe(
      concatMap(() =>
        item.facts.hasFailed ? source.read(0).pipe(digest({ beforeLine: Number.MAX_SAFE_INTEGER })) : EMPTY,
      ),
      tap(({ lines }) => {
        this.#failure = lines;
      }),
      catchError(() => EMPTY), // the pager says why the log cannot be read
    );
    this.changes = merge(this.#pager.changes, failure);
  }

  render(theme: Theme, width: number, height: number): string[] {
    const { screen, facts } = this.#item;
    if (screen?.isFullScreen) return screen.colouredRows(width - GUTTER).map((row) => fit(` ${row}`, width) + RESET);
    this.#pager.layOut({ width: width - GUTTER, height: Math.max(1, height), wrap: false });
    const showsWholeLog = this.#pager.viewport?.rows[0]?.offset === 0;
    const cause = this.#failure.length > 0 ? this.#failure : troubleOf(facts)?.lines;
    if (!cause?.length || showsWholeLog) return logRows(this.#pager, theme, width);
    return mostTelling(cause, height).map(({ number, text, count, trouble }) => {
      const repeats = count > 1 ? theme.fg("dim", ` [${count} like this]`) : "";
      return fit(` ${theme.fg("dim", `${number}: `)}${theme.fg(trouble ? "error" : "text", text)}${repeats}`, width);
    });
  }
}
