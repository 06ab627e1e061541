import { type Bookmark, UNREAD } from "../attention/bookmarks.ts";
import { FINISHED_KEPT } from "../registry.ts";
import { isAlive } from "../state.ts";
import type { Task } from "../task.ts";
import { readJournal } from "./format.ts";
import { type Reader, snapshotOf, taskFrom } from "./recall.ts";

export interface Earlier {
  /** Every id that the session has used. */
  readonly ids: readonly string[];
  readonly tasks: readonly { task: Task; bookmark: Bookmark }[];
}

/** The newest finished tasks of a resumed session. Detached ones have records of their own, and are left out. */
export async function readEarlier(reader: Reader, folder: string): Promise<Earlier> {
  const journal = await readJournal(folder);
  const newest = journal
    .filter(({ start }) => !start.poolId)
    .sort((a, b) => (a.end?.at ?? Number.MAX_VALUE) - (b.end?.at ?? Number.MAX_VALUE))
    .slice(-FINISHED_KEPT);
  const tasks = await Promise.all(
    newest.map(async (recorded) => ({
      task: taskFrom(reader, await snapshotOf(reader, recorded)),
      bookmark: { ...UNREAD, toldAt: recorded.told?.at, atResume: { hadEnded: true, logSize: 0 } },
    })),
  );
  // One that is alive belongs to another Pi that has this session open, or was kept by the session that came next.
  return { ids: journal.map(({ start }) => start.id), tasks: tasks.filter(({ task }) => !isAlive(task.state)) };
}
