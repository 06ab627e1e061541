import type { Theme } from "@earendil-works/pi-coding-agent";
import type { TaskFacts } from "../../engine/index.ts";
import { readable } from "../../streams/records/readable.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { messageIn, splitPrefix } from "../../streams/text/prefix.ts";
import { plural } from "../../wording/task.ts";
import { fit } from "../parts/fit.ts";
import { briefDetailsOf, coloured, lookOf, markOf } from "../parts/look.ts";
import { mostTelling, type Trouble } from "../parts/trouble.ts";

const BAR_CELLS = 10;
const SUMMARY_CHARACTERS = 40;
const PERCENT = /(?<![\d.,])(\d{1,3}(?:[.,]\d+)?) ?%/g;
// Not a date, a path, an address or a version.
const FRACTION = /(?<![\w./:-])(\d{1,9}) ?\/ ?(\d{1,9})(?![\w/]|\.\d)/g;

export interface RowContent {
  readonly lastLine: string;
  /** Words for the errors that the person has not seen. */
  readonly errors?: string | undefined;
  readonly trouble?: Trouble | undefined;
}

/** How far along a line says its task is, from 0 to 1. */
export function progressIn(line: string): number | undefined {
  const percents = [...line.matchAll(PERCENT)].map(({ 1: value = "", index }) => ({
    index,
    share: Number(value.replace(",", ".")) / 100,
  }));
  const fractions = [...line.matchAll(FRACTION)].map(({ 1: done, 2: total, index }) => ({
    index,
    share: Number(done) / Number(total),
  }));
  // Later figures tend to be results, as in "Epoch 3/10, accuracy 97%".
  return [...percents, ...fractions].sort((a, b) => a.index - b.index).find(({ share }) => share <= 1)?.share;
}

function bar(share: number, theme: Theme): string {
  const cells = Math.floor(share * BAR_CELLS);
  return theme.fg("accent", "█".repeat(cells)) + theme.fg("dim", "░".repeat(BAR_CELLS - cells));
}

/** `Found 1 error`, from `[10:02:03] Found 1 error. Watching for file changes.` */
function shortSummary(summary: string): string {
  const { source = "", text } = splitPrefix(summary.trim());
  return oneLine(`${source} ${messageIn(text).replace(/\. .*/, "")}`, SUMMARY_CHARACTERS);
}

/** A task in trouble shows the cause in place of its last line. One that has printed nothing shows its command. */
export function widgetRow(
  task: TaskFacts,
  { lastLine, trouble, errors }: RowContent,
  theme: Theme,
  width: number,
): string {
  const cause = trouble && mostTelling(trouble.lines, 1)[0]?.text;
  const line = oneLine(cause || readable(lastLine)[0], 400);
  const summary = trouble?.summary && shortSummary(trouble.summary);
  const share = trouble ? undefined : progressIn(line);
  const parts = [
    `${markOf(trouble ?? lookOf(task), theme)} ${theme.bold(task.name ?? task.id)}`,
    ...(trouble ? [coloured(trouble, trouble.words, theme)] : []),
    ...briefDetailsOf(task, theme),
    ...(task.restarts > 0 && !task.hasEnded ? [theme.fg("warning", plural(task.restarts, "restart"))] : []),
    ...(errors ? [theme.fg("error", errors)] : []),
    ...(share === undefined ? [] : [bar(share, theme)]),
    ...(summary && !line.includes(summary) ? [summary] : []),
    theme.fg(trouble ? "text" : "dim", line || `$ ${oneLine(task.spec.command)}`),
  ];
  return fit(` ${parts.join("  ")}`, width);
}
