import type { Theme } from "@earendil-works/pi-coding-agent";
import type { LogError } from "../../streams/errors.ts";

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

export const padded = (lines: readonly string[], height: number): string[] =>
  Array.from({ length: Math.max(0, height) }, (_, row) => lines[row] ?? "");
