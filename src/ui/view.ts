import type { Theme } from "@earendil-works/pi-coding-agent";
import { decodeKittyPrintable, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import type { LogError } from "../streams/errors.ts";

/** One screen of `/bg`. */
export interface View {
  /** Exactly `height` lines, none wider than `width`. */
  render(width: number, height: number): string[];
  handleInput(data: string): void;
  scroll(rows: number): void;
  dispose(): void;
}

export interface ViewHost {
  readonly theme: Theme;
  readonly logError: LogError;
  redraw(): void;
}

type Binding = readonly [keys: readonly string[], act: () => void];

/** Runs the first binding that has the key. A single character is matched as typed, so `n` and `N` differ. */
export function handleKey(data: string, bindings: readonly Binding[]): void {
  const typed = decodeKittyPrintable(data) ?? data;
  const isPressed = (key: string): boolean => (key.length === 1 ? typed === key : matchesKey(data, key as KeyId));
  bindings.find(([keys]) => keys.some(isPressed))?.[1]();
}

export const padded = (lines: readonly string[], height: number): string[] =>
  Array.from({ length: Math.max(0, height) }, (_, row) => lines[row] ?? "");
