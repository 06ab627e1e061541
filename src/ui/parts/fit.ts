import type { Theme } from "@earendil-works/pi-coding-agent";
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

export const RESET = "\x1b[0m";

export const withoutTabs = (text: string): string => text.replaceAll("\t", "   ");

/** Pi crashes on a line wider than the terminal, so every line we draw passes through here. */
export function fit(line: string, width: number): string {
  const text = withoutTabs(line);
  // `truncateToWidth` allocates a lot even when it cuts nothing, so a line that fits skips it.
  return text.length < 4 * width && visibleWidth(text) <= width ? text : truncateToWidth(text, Math.max(0, width), "…");
}

export const fill = (line: string, width: number): string =>
  truncateToWidth(withoutTabs(line), Math.max(0, width), "…", true);

/** Indented text on at most `most` lines. */
export function wrapped(text: string, width: number, most: number): string[] {
  const lines = wrapTextWithAnsi(text, Math.max(2, width - 1));
  return [...lines.slice(0, most - 1), lines.slice(most - 1).join(" ")]
    .filter(Boolean)
    .map((line) => fit(` ${line}`, width));
}

/** `left` and `right` at the two ends of a line. `left` gives way first, down to half the width. */
export function spread(left: string, right: string, width: number): string {
  const shownRight = fit(right, Math.max(width - visibleWidth(left) - 1, Math.floor(width / 2)));
  return fill(left, width - visibleWidth(shownRight) - 1) + (width > 0 ? " " : "") + shownRight;
}

/** A horizontal rule with a title in it. */
export function rule(title: string, theme: Theme, width: number): string {
  const head = fit(title ? `${theme.fg("borderMuted", "─")} ${title} ` : "", width);
  return head + theme.fg("borderMuted", "─".repeat(Math.max(0, width - visibleWidth(head))));
}
