import type { Cursor } from "../../streams/log/page.ts";
import { bookmarkOf } from "../attention/bookmarks.ts";
import type { EngineContext } from "../context.ts";
import type { Task } from "../task/task.ts";

export interface Position {
  readonly cursor: Cursor;
  /** The log was truncated since the last read, so the position is its start again. */
  readonly wasTruncated: boolean;
}

/** Where the model's next read begins. */
export async function readPosition({ attention }: EngineContext, task: Task): Promise<Position> {
  const { cursor, fingerprint } = bookmarkOf(attention.state, task);
  if (cursor.offset > 0) {
    const { size } = await task.log.extent();
    const now = fingerprint && size >= cursor.offset && (await task.log.fingerprint(cursor.offset));
    attention.dispatch({ type: "truncated", task, logSize: now && now !== fingerprint ? 0 : size });
  }
  const bookmark = bookmarkOf(attention.state, task);
  return { cursor: bookmark.cursor, wasTruncated: bookmark.wasTruncated ?? false };
}

/** Records that the model has read up to `cursor`. `isPartial`: it was not shown all of that. */
export async function markRead(
  { attention }: EngineContext,
  task: Task,
  cursor: Cursor,
  isPartial = false,
): Promise<void> {
  // A log with no writer cannot grow back after a truncation, so its size alone shows one.
  const fingerprint = task.state.isLogOpen && cursor.offset > 0 ? await task.log.fingerprint(cursor.offset) : undefined;
  attention.dispatch({ type: "read", task, cursor, fingerprint, isPartial });
}
