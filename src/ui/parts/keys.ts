import type { Theme } from "@earendil-works/pi-coding-agent";
import {
  decodeKittyPrintable,
  getKeybindings,
  type Keybinding,
  type KeyId,
  matchesKey,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { fill, fit } from "./fit.ts";

/** A key, such as `n` or `home`, or the id of one of Pi's keybindings, which the person may have changed. */
type Key = string;

export type Binding = readonly [keys: readonly Key[], act: () => void, help?: string];
export type KeyHints = readonly (readonly [key: string, action: string])[];

export const UP: readonly Key[] = ["tui.select.up", "k", "tui.altScreen.lineUp"];
export const DOWN: readonly Key[] = ["tui.select.down", "j", "tui.altScreen.lineDown"];
export const PAGE_UP: readonly Key[] = ["tui.select.pageUp", "tui.altScreen.pageUp"];
export const PAGE_DOWN: readonly Key[] = ["tui.select.pageDown", "tui.altScreen.pageDown"];
export const TOP: readonly Key[] = ["home", "g", "tui.altScreen.top"];
export const BOTTOM: readonly Key[] = ["end", "G", "tui.altScreen.bottom"];
export const CONFIRM: Key = "tui.select.confirm";
export const CANCEL: Key = "tui.select.cancel";
export const TAB: Key = "tui.input.tab";

const SHORT_NAMES: Record<string, string> = { escape: "esc", up: "↑", down: "↓", left: "←", right: "→" };

const resolved = (key: Key): string[] => (key.startsWith("tui.") ? getKeybindings().getKeys(key as Keybinding) : [key]);

/** The keys as the person should press them. */
const keyNames = (keys: readonly Key[]): string[] =>
  [...new Set(keys.flatMap(resolved))].map((key) => SHORT_NAMES[key] ?? key);

export const keyName = (...keys: Key[]): string => keyNames(keys)[0] ?? "";

export const upDownName = (): string => keyName(...UP) + keyName(...DOWN);

/** Runs the first binding that has the key. A single character is matched as typed, so `n` and `N` differ. */
export function handleKey(data: string, bindings: readonly Binding[]): void {
  const typed = decodeKittyPrintable(data) ?? data;
  const isPressed = (key: string): boolean => (key.length === 1 ? typed === key : matchesKey(data, key as KeyId));
  bindings.find(([keys]) => keys.flatMap(resolved).some(isPressed))?.[1]();
}

/** As many of the hints as fit. The last one closes the view, so it always stays. */
export function hintsLine(hints: KeyHints, theme: Theme, width: number): string {
  const drawn = hints.map(([key, action]) => `${theme.fg("accent", key)} ${theme.fg("muted", action)}`);
  while (drawn.length > 1 && visibleWidth(drawn.join("  ")) >= width) drawn.splice(-2, 1);
  return fit(` ${drawn.join("  ")}`, width);
}

/** A line for each binding that has a help text. */
export function helpLines(bindings: readonly Binding[], theme: Theme, width: number): string[] {
  const rows = bindings.flatMap(([keys, , help]) => (help ? [{ keys: keyNames(keys).join("  "), help }] : []));
  const keysWidth = Math.min(Math.floor(width / 3), Math.max(...rows.map(({ keys }) => visibleWidth(keys))));
  return rows.map(({ keys, help }) => fit(` ${fill(theme.fg("accent", keys), keysWidth)}  ${help}`, width));
}
