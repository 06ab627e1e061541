import type { Theme } from "@earendil-works/pi-coding-agent";
import { sliceByColumn } from "@earendil-works/pi-tui";
import { oneLine, stripControls } from "../../streams/text/clean.ts";
import { fit, RESET, wrapped } from "../fit.ts";
import type { Pager } from "./pager.ts";
import type { ScreenRow } from "./viewport.ts";

/** Room for the mark of the line that was found. */
export const GUTTER = 1;
const PROBLEM_ROWS = 6;

export interface Highlights {
  /** How far the view is scrolled sideways. */
  readonly column?: number;
  readonly pattern?: RegExp | undefined;
  /** The raw offset of the line that was found. */
  readonly found?: number | undefined;
}

function rowText({ text }: ScreenRow, theme: Theme, width: number, { column = 0, pattern }: Highlights): string {
  const visible = column === 0 && text.length <= width ? text : sliceByColumn(text, column, width + 2, true);
  const plain = pattern ? stripControls(visible) : "";
  if (!pattern?.test(plain)) return visible;
  return plain.replace(new RegExp(pattern, `${pattern.flags}g`), (match) => theme.inverse(theme.fg("warning", match)));
}

/** A pager's rows, or a line that says why there are none. */
export function logRows(
  { viewport, problem }: Pager,
  theme: Theme,
  width: number,
  highlights: Highlights = {},
): string[] {
  if (problem) return wrapped(theme.fg("error", oneLine(problem, 400)), width, PROBLEM_ROWS);
  if (viewport?.rows.length === 0) return [fit(theme.fg("muted", " (no output)"), width)];
  return (viewport?.rows ?? []).map((row) => {
    const gutter = row.offset === highlights.found ? theme.fg("accent", "▌") : " ";
    return fit(gutter + rowText(row, theme, width - GUTTER, highlights), width) + RESET;
  });
}
