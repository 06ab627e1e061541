import { type Bookmark, UNREAD } from "./attention/bookmarks.ts";
import { isService } from "./task/spec.ts";
import type { Task } from "./task/task.ts";

/** What a session that is ending leaves to the one that replaces it. */
export interface Handover {
  /** Services that go on running. Their deadlines and log limits stay with the engine that started them. */
  readonly kept: readonly { task: Task; bookmark: Bookmark }[];
  /** Services that were stopped, and that the next conversation still takes to be running, as a fork does. */
  readonly stopped: readonly Task[];
}

/** A detached service needs no keeping, and one that still waits for another would be started by the wrong session. */
export const isKeepable = ({ spec, state, poolId }: Task): boolean =>
  isService(spec) && state.phase === "running" && !poolId;

/** A kept task's bookmark in the next session: its watch goes on where it was, and all of its output is unread. */
export const keptBookmark = ({ watch, watchFrom, watchSpent }: Bookmark): Bookmark => ({
  ...UNREAD,
  watch,
  watchFrom: watch && watchFrom,
  watchSpent,
});
