import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Task } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { spread } from "../parts/fit.ts";
import { coloured, detailsOf, lookOf, markOf, rowWords, titleOf } from "../parts/look.ts";
import type { Pager } from "./pager.ts";

/** One task with its state and command, or only the names of several. */
function title(items: readonly Task[], theme: Theme): string {
  const names = items.map((item) => `${markOf(lookOf(item.facts), theme)} ${theme.bold(titleOf(item))}`);
  const item = items.length === 1 ? items[0] : undefined;
  const details = item
    ? [
        coloured(lookOf(item.facts), rowWords(item.facts), theme),
        ...detailsOf(item.facts, theme),
        theme.fg("muted", oneLine(item.spec.command)),
      ]
    : [];
  return [...names, ...details].join("  ");
}

function position(items: readonly Task[], { viewport, isFollowing }: Pager): string {
  if (isFollowing && items.some((item) => item.facts.isAlive)) return "following";
  if (viewport?.atBottom) return "end";
  const { start = 0, size = 0, rows = [] } = viewport ?? {};
  const shown = Math.max(0, (rows.at(-1)?.line.end ?? 0) - start);
  return `${size > start ? Math.floor((100 * shown) / (size - start)) : 0}%`;
}

/** The log view's first line: whose log it is, and how far it is scrolled. */
export const headerLine = (items: readonly Task[], pager: Pager, theme: Theme, width: number): string =>
  spread(` ${title(items, theme)}`, theme.fg("muted", `${position(items, pager)} `), width);
