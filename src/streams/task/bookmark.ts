import type { Cursor } from "../log/page.ts";
import type { Watch } from "./spec.ts";

/** What one session's model has read, asked for and been told about a task. */
export interface Bookmark {
  readonly cursor: Cursor;
  readonly watch?: Watch | undefined;
  /** Where the watch reads from. Unset until the task's first pattern. */
  readonly watchFrom?: number | undefined;
  readonly watchSpent?: boolean | undefined;
  /** When the model was told of the end. */
  readonly toldAt?: number | undefined;
}

export const LOG_START: Cursor = { offset: 0, skip: 0 };
