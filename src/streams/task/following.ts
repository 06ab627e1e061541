import { firstValueFrom, race } from "rxjs";
import { messageOf } from "../errors.ts";
import { after } from "../time.ts";
import { inspect, listPool, logOf, type Pool, taskFromRecord } from "./pool.ts";
import { followedIds, isPoolId, readFollowRecord, readTaskRecord, recordPath } from "./records.ts";
import type { Session } from "./session.ts";
import type { Task } from "./task.ts";

/** A task that is over must read as over from the first look, though it takes a moment to find out. */
const caughtUp = (task: Task): Promise<unknown> =>
  firstValueFrom(race(task.ended, after(1500)), { defaultValue: undefined });

async function resumeOne(session: Session, id: string): Promise<void> {
  const { root } = session;
  const follow = await readFollowRecord(session.folder.path, id);
  if (!follow) return;
  const record = await readTaskRecord(root, follow.poolId);
  if (!record) throw new Error(`${recordPath(root, follow.poolId)} is missing`);
  const hadEnded = (await inspect(root, record, session.id)).state.kind !== "running";
  const extent = await logOf(root, record)
    .extent()
    .catch(() => undefined);
  if (session.isClosed) return;
  const task = taskFromRecord(root, record, session, follow.bookmark);
  session.enlist(task, id, { hadEnded, logSize: extent?.size ?? 0 });
  if (hadEnded) await caughtUp(task);
}

/** Picks up the detached tasks that this session followed before. Returns a line for each it had to skip. */
export async function resumeDetached(session: Session): Promise<string[]> {
  const problems: string[] = [];
  for (const id of await followedIds(session.folder.path)) {
    await resumeOne(session, id).catch((error) =>
      problems.push(`Detached task ${id} was skipped: ${messageOf(error)}`),
    );
  }
  return problems;
}

/** The detached tasks that this session does not follow. */
export const poolOf = (session: Session): Promise<Pool> =>
  listPool(session.root, session.id, new Set(session.tasks.all.map(({ poolId }) => poolId)));

/** Makes another session's detached task one of this session's too. `undefined` if `id` names none. */
export async function adopt(session: Session, id: string): Promise<Task | undefined> {
  const poolId = id.trim().toLowerCase();
  const record = isPoolId(poolId) ? await readTaskRecord(session.root, poolId) : undefined;
  if (!record) return undefined;
  const { state } = await inspect(session.root, record, session.id);
  const known = session.tasks.lookUp(poolId);
  if (known || session.isClosed) return known;
  session.folder.claim();
  const task = taskFromRecord(session.root, record, session);
  session.enlist(task, session.folder.nextId());
  if (state.kind !== "running") await caughtUp(task);
  return task;
}
