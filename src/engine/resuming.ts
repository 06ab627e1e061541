// Lists tasks that this run of Pi did not start.

import { type Bookmark, UNREAD } from "./attention/bookmarks.ts";
import type { SessionContext } from "./context.ts";
import { readFollowed } from "./store/following.ts";
import { recallEarlier } from "./store/journal/recall.ts";
import type { LogFolder } from "./store/log-folder.ts";
import type { OtherSessions } from "./store/other-sessions.ts";
import { catchUpWithEnd, endOfRecord, openRecord } from "./store/pool.ts";
import { isPoolId, readTaskRecord, type TaskRecord } from "./store/records.ts";
import type { SupervisedTasks } from "./supervised-tasks.ts";
import type { Task } from "./task/task.ts";

async function follow(
  context: SessionContext,
  supervised: SupervisedTasks,
  { id, record, bookmark }: { id: string; record: TaskRecord; bookmark: Bookmark },
  hasEnded = bookmark.atResume?.hadEnded,
): Promise<Task> {
  const [task, launched] = openRecord(context, record, id);
  task.dispatch({ type: "launched", launched, at: record.startedAt });
  supervised.add(task);
  supervised.list(task, id, bookmark, bookmark.startedBy);
  if (hasEnded) await catchUpWithEnd(task);
  return task;
}

/** Makes the detached task with this pool id or name one of this session's too. `undefined` if there is none. */
export async function adopt(
  context: SessionContext & { others: OtherSessions },
  folder: LogFolder,
  supervised: SupervisedTasks,
  id: string,
  mustRun: boolean,
): Promise<Task | undefined> {
  const poolId = (await context.others.named(id, mustRun))?.id ?? id.trim().toLowerCase();
  const record = isPoolId(poolId) ? await readTaskRecord(context.root, poolId) : undefined;
  const hasEnded = record && (await endOfRecord(context, record)) !== undefined;
  const known = record && context.tasks.get(poolId);
  if (!record || known || context.isClosed) return known;
  folder.claim();
  return follow(context, supervised, { id: folder.nextId(), record, bookmark: UNREAD }, hasEnded);
}

/** Lists the tasks of the session's earlier runs, and follows the detached ones. Returns those that it had to skip. */
export async function resume(
  context: SessionContext,
  folder: LogFolder,
  supervised: SupervisedTasks,
): Promise<{ id: string; problem: string }[]> {
  const followed = await readFollowed(context, folder.path);
  if (context.isClosed) return [];
  await Promise.all(followed.map((one) => one.record && follow(context, supervised, one)));
  for (const task of await recallEarlier(context, context.tasks, folder))
    supervised.announce({ type: "changed", task });
  return followed.filter((one) => one.record === undefined);
}
