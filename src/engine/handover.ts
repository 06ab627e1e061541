import { type Bookmark, UNREAD } from "./attention/bookmarks.ts";
import { type SessionContext, tellWithNextRequest } from "./context.ts";
import type { Reads } from "./reading/reads.ts";
import type { LogFolder } from "./store/log-folder.ts";
import type { SupervisedTasks } from "./supervised-tasks.ts";
import { isService } from "./task/spec.ts";
import { hasEnded } from "./task/state.ts";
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
const keptBookmark = ({ watch, watchFrom, watchSpent }: Bookmark): Bookmark => ({
  ...UNREAD,
  watch,
  watchFrom: watch && watchFrom,
  watchSpent,
});

/** Gives up the running services, so that `close` leaves them running and another session can take them over. */
export function release(
  { tasks, reads }: SessionContext & { reads: Reads },
  supervised: SupervisedTasks,
): Handover["kept"] {
  const kept = tasks.running.filter(isKeepable);
  supervised.remove(kept);
  return kept.map((task) => ({ task, bookmark: keptBookmark(reads.bookmark(task)) }));
}

export function takeOver(
  context: SessionContext,
  folder: LogFolder,
  supervised: SupervisedTasks,
  { kept, stopped }: Handover,
): void {
  for (const task of stopped) tellWithNextRequest(context, task, "ended-earlier");
  for (const { task, bookmark } of kept) {
    supervised.add(task, task.states);
    supervised.list(task, folder.takeOver(task), bookmark, task.state.listing?.startedBy);
    if (!hasEnded(task.state)) tellWithNextRequest(context, task, "kept");
  }
}
