import type { Theme } from "@earendil-works/pi-coding-agent";
import { catchError, concatMap, EMPTY, merge, type Observable, of, tap } from "rxjs";
import { hasFailed } from "../../streams/task/index.ts";
import { parseLine } from "../../streams/text/digest/log-line.ts";
import { judge } from "../../streams/text/digest/trouble.ts";
import { digest } from "../../streams/text/digest.ts";
import { fit, RESET } from "../fit.ts";
import type { ListItem } from "../list-item.ts";
import { allLines } from "../log/lines.ts";
import { Pager } from "../log/pager.ts";
import { GUTTER, logRows } from "../log/rows.ts";
import { sourceOf } from "../log/source.ts";

const LINE_NUMBER = /^\d+: ?/;
const SKIPPED = /^\[[^\]]* skipped\]$/;
/** What a line loses in rank for each line between it and a trouble line. What follows one says more than what precedes it. */
const RANK_STEP = { after: 0.1, before: 0.25 };

const verdictOf = (line: string): ReturnType<typeof judge> => judge(parseLine(0, line.replace(LINE_NUMBER, "")).text);

/** The `count` lines of a digest that say most about the failure, in their order. */
export function mostTelling(lines: readonly string[], count: number): string[] {
  if (lines.length <= count) return [...lines];
  const kept = lines.filter((line) => !SKIPPED.test(line));
  const severities = kept.map((line) => verdictOf(line)?.severity ?? 0);
  const rankOf = (index: number): number =>
    Math.max(
      ...severities.map((severity, at) => severity - Math.abs(index - at) * RANK_STEP[index > at ? "after" : "before"]),
    );
  const ranked = kept.map((line, index) => ({ line, index, rank: rankOf(index) })).sort((a, b) => b.rank - a.rank);
  return ranked
    .slice(0, count)
    .sort((a, b) => a.index - b.index)
    .map(({ line }) => line);
}

/** What the list shows of the selected task: its last lines or, if it failed, the lines that say why. */
export class Preview {
  readonly changes: Observable<unknown>;
  readonly #item: ListItem;
  readonly #pager: Pager;
  #trouble: string[] = [];

  constructor(item: ListItem) {
    this.#item = item;
    this.#pager = new Pager(allLines(sourceOf(item)));
    const ended: Observable<unknown> = item.task?.ended ?? of(0);
    const trouble = ended.pipe(
      concatMap(() =>
        hasFailed(item.status()) ? item.log.read(0).pipe(digest({ beforeLine: Number.MAX_SAFE_INTEGER })) : EMPTY,
      ),
      tap(({ text }) => {
        this.#trouble = text ? text.split("\n") : [];
      }),
      catchError(() => EMPTY), // the pager says why the log cannot be read
    );
    this.changes = merge(this.#pager.changes, trouble);
  }

  render(theme: Theme, width: number, height: number): string[] {
    const screen = this.#item.task?.execution?.screen;
    if (screen?.isFullScreen) return screen.colouredRows(width - GUTTER).map((row) => fit(` ${row}`, width) + RESET);
    this.#pager.layOut({ width: width - GUTTER, height: Math.max(1, height), wrap: false });
    const showsWholeLog = this.#pager.viewport?.rows[0]?.offset === 0;
    if (this.#trouble.length === 0 || showsWholeLog) return logRows(this.#pager, theme, width);
    return mostTelling(this.#trouble, height).map((line) => {
      const number = LINE_NUMBER.exec(line)?.[0] ?? "";
      const colour = SKIPPED.test(line) ? "dim" : verdictOf(line)?.trouble ? "error" : "text";
      return fit(` ${theme.fg("dim", number)}${theme.fg(colour, line.slice(number.length))}`, width);
    });
  }
}
