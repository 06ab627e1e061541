import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Observable } from "rxjs";
import type { Declaration, Engine, StartRequest } from "../../engine/index.ts";
import type { LogError } from "../../streams/errors.ts";

/** What the person's views work with. */
export interface UiContext {
  readonly engine: Engine;
  /** The key that moves a command to the background. */
  readonly shortcut: string;
  /** The stack in the project's own settings. */
  readonly stackFiles: {
    saved(): Promise<Declaration>;
    save(entries: ReadonlyMap<string, StartRequest>): Promise<void>;
  };
  /** Emits when this load of the extension ends, after which Pi's context is stale. */
  readonly closing: Observable<unknown>;
}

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
