import type { Theme } from "@earendil-works/pi-coding-agent";
import { sliceByColumn } from "@earendil-works/pi-tui";
import { stripControls } from "../../streams/text/clean.ts";
import { fit, RESET, wrapped } from "../parts/fit.ts";
import type { Pager } from "./pager.ts";
import type { Query } from "./query.ts";
import type { ScreenRow } from "./viewport.ts";

/** Room for the mark of the line that was found. */
export const GUTTER = 1;
const PROBLEM_ROWS = 6;

interface RowOptions {
  /** How far the view is scrolled sideways. */
  readonly column?: number;
  /** Its matches are highlighted. */
  readonly query?: Query | undefined;
  /** What to say if there are no rows. */
  readonly empty?: string | undefined;
  /** The raw offset of the line that was found. */
  readonly found?: number | undefined;
}

function rowText({ text }: ScreenRow, theme: Theme, width: number, { column = 0, query }: RowOptions): string {
  // The whole row is matched, since `^` and `$` would also match where the screen cuts it.
  const plain = query ? stripControls(text) : "";
  const marked = query?.marked(plain, (match) => theme.inverse(theme.fg("warning", match))) ?? plain;
  const shown = marked === plain ? text : marked;
  return column === 0 && shown.length <= width ? shown : sliceByColumn(shown, column, width + 2, true);
}

/** A pager's rows, or a line that says why there are none. */
export function logRows({ viewport, problem }: Pager, theme: Theme, width: number, options: RowOptions = {}): string[] {
  if (problem) return wrapped(theme.fg("error", problem), width, PROBLEM_ROWS);
  if (viewport?.rows.length === 0) return [fit(theme.fg("muted", ` ${options.empty ?? "(no output)"}`), width)];
  return (viewport?.rows ?? []).map((row) => {
    const gutter = row.offset === options.found ? theme.fg("accent", "▌") : " ";
    return fit(gutter + rowText(row, theme, width - GUTTER, options), width) + RESET;
  });
}
