import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import type { Task } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { briefUsageWords } from "../../wording/usage.ts";
import { fill, fit } from "../parts/fit.ts";
import { coloured, detailsOf, lookOf, markOf, rowWords, titleOf } from "../parts/look.ts";
import type { Row } from "../parts/task-rows.ts";

const POOL_HEADING = "Detached tasks of other sessions";
/** The most of the width that the title, the state and the facts may each take. The command gets the rest. */
const COLUMN_SHARES = [0.3, 0.35, 0.35];

/** At most `height` rows of the list, scrolled so that the selected one shows. */
export function listRows(
  items: readonly Task[],
  selected: Task | undefined,
  runs: readonly Row[],
  theme: Theme,
  width: number,
  height: number,
): string[] {
  const firstOther = items.findIndex(({ facts }) => facts.stored && !facts.isFile);
  // `undefined` marks the row of the heading above the tasks of other sessions.
  const rows = firstOther < 0 ? items : [...items.slice(0, firstOther), undefined, ...items.slice(firstOther)];
  const at = rows.findIndex((item) => item !== undefined && item === selected);
  const first = Math.max(0, Math.min(at - Math.floor(height / 2), rows.length - height));
  const shown = rows.slice(first, first + height);

  const cells = shown.map((item) => {
    if (!item) return [];
    const title = runs.some(({ earlier }) => earlier.includes(item)) ? `└ ${item.id}` : titleOf(item);
    const behind = runs.find(({ task }) => task === item)?.earlier.length;
    const usage = briefUsageWords(item.facts);
    return [
      item === selected ? theme.bold(theme.fg("accent", title)) : title,
      coloured(lookOf(item.facts), rowWords(item.facts), theme),
      [
        ...detailsOf(item.facts, theme),
        ...(behind ? [theme.fg("dim", `+${behind} earlier`)] : []),
        ...(usage ? [theme.fg("dim", usage)] : []),
      ].join(" "),
    ];
  });
  const widths = COLUMN_SHARES.map((share, column) =>
    Math.min(
      Math.max(7, Math.floor(width * share)),
      Math.max(0, ...cells.map((row) => visibleWidth(row[column] ?? ""))),
    ),
  );
  return shown.map((item, index) => {
    if (!item) return fit(theme.fg("muted", `   ${POOL_HEADING}`), width);
    const columns = (cells[index] ?? []).map((cell, column) => fill(cell, widths[column] ?? 0));
    const command = theme.fg(item === selected ? "text" : "muted", oneLine(item.spec.command));
    const pointer = item === selected ? theme.fg("accent", "›") : " ";
    return fit(`${pointer}${markOf(lookOf(item.facts), theme)} ${[...columns, command].join("  ")}`, width);
  });
}
