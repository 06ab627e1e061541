import { UNREAD } from "../../attention/bookmarks.ts";
import { type EngineContext, mention } from "../../context.ts";
import { FINISHED_KEPT, type TaskRegistry } from "../../task/registry.ts";
import { isAlive } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import type { LogFolder } from "../log-folder.ts";
import { readJournal } from "./format.ts";
import { snapshotOf, taskFrom } from "./recall.ts";

/** Lists the newest finished tasks of a resumed session. Detached ones have records of their own, and are left out. */
export async function recallEarlier(context: EngineContext, tasks: TaskRegistry, folder: LogFolder): Promise<Task[]> {
  const journal = await readJournal(folder.path).catch((error) => {
    context.logError("journal", error);
    return [];
  });
  for (const { start } of journal) folder.reserve(start.id);
  const newest = journal
    .filter(({ start }) => !start.poolId)
    .sort((a, b) => (a.end?.at ?? Number.MAX_VALUE) - (b.end?.at ?? Number.MAX_VALUE))
    .slice(-FINISHED_KEPT);
  const found = await Promise.all(
    newest.map(async (recorded) => taskFrom(context, await snapshotOf(context, recorded))),
  );
  // One that is alive belongs to another Pi that has this session open, or was kept by the session that came next.
  const ended = found.filter(({ state }) => !isAlive(state));
  tasks.recall(ended);
  const toldAt = new Map(newest.map(({ start, told }) => [start.id, told?.at]));
  for (const task of tasks.known.filter((task) => ended.includes(task))) {
    const bookmark = { ...UNREAD, toldAt: toldAt.get(task.id), isRecalled: true } as const;
    context.attention.dispatch({ type: "listed", task, bookmark });
    if (bookmark.toldAt === undefined) mention(context, task, "ended-earlier");
  }
  return ended;
}
