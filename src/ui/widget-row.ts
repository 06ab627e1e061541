import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Task } from "../streams/task/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { duration, plural } from "../wording/task.ts";
import { fit } from "./fit.ts";
import { lookOfStatus, markOf } from "./look.ts";

const BAR_CELLS = 10;
const PERCENT = /(?<![\d.,])(\d{1,3}(?:[.,]\d+)?) ?%/g;
// Not a date, a path, an address or a version.
const FRACTION = /(?<![\w./:-])(\d{1,9}) ?\/ ?(\d{1,9})(?![\w/]|\.\d)/g;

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

/** Runtime and limit, place, ports and matches. */
export function factsOf({ state, status, runtimeMs, location }: Task, theme: Theme): string[] {
  const { limitSeconds, ports } = state;
  const matches = state.matched?.count ?? 0;
  const limit = limitSeconds && status.kind === "running" ? `/${duration(limitSeconds * 1000)}` : "";
  const runtime = duration(status.kind === "running" ? Math.floor(runtimeMs / 1000) * 1000 : runtimeMs);
  return [
    theme.fg("muted", runtime + limit),
    ...(location ? [theme.fg("warning", `[${oneLine(location, 40)}]`)] : []),
    ...(ports.length > 0 ? [theme.fg("success", ports.map((port) => `:${port}`).join(" "))] : []),
    ...(matches > 0 ? [theme.fg("warning", plural(matches, "match", "matches"))] : []),
  ];
}

/** A task that has printed nothing shows its command instead. */
export function widgetRow(task: Task, lastLine: string, theme: Theme, width: number): string {
  const line = oneLine(lastLine, 400);
  const share = progressIn(line);
  const parts = [
    `${markOf(lookOfStatus(task.status), theme)} ${theme.bold(task.name ?? task.id)}`,
    ...factsOf(task, theme),
    ...(share === undefined ? [] : [bar(share, theme)]),
    theme.fg("dim", line || `$ ${oneLine(task.spec.command)}`),
  ];
  return fit(` ${parts.join("  ")}`, width);
}
