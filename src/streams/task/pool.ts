import { join } from "node:path";
import { messageOf } from "../errors.ts";
import { sessionFolder } from "../log/storage.ts";
import { currentPlatform } from "../process/platform/index.ts";
import type { Bookmark } from "./bookmark.ts";
import { poolFolder, poolIds, readTaskRecord, type TaskRecord } from "./records.ts";
import type { TaskHost } from "./spec.ts";
import type { TaskState } from "./status.ts";
import { Task } from "./task.ts";
import { TaskLog } from "./task-log.ts";

/** A detached task as seen from outside, by a session that does not follow it. */
export interface PoolEntry {
  readonly record: TaskRecord;
  readonly state: TaskState;
  readonly runtimeMs: number;
}

export interface Pool {
  /** Running first, then newest. */
  readonly entries: readonly PoolEntry[];
  /** A line for each record that was skipped. */
  readonly problems: readonly string[];
}

export const logOf = (root: string, { sessionId, taskId, nonce }: TaskRecord): TaskLog =>
  new TaskLog(join(sessionFolder(root, sessionId), `${taskId}.log`), nonce);

export async function inspect(root: string, record: TaskRecord, viewer: string): Promise<PoolEntry> {
  // Liveness first: a wrapper that ends in between has left its verdict.
  const alive = await currentPlatform(() => {}).isAlive({ pid: record.pid, start: record.processStart });
  const verdict = await currentPlatform(() => {}).readEndRecord(poolFolder(root, record.poolId), viewer);
  // A kill is recorded before it is carried out, and its Pi may have died in between.
  const end = alive && verdict?.outcome.kind === "killed" ? undefined : verdict;
  const state = end?.outcome ?? { kind: alive ? "running" : "unknown" };
  return { record, state, runtimeMs: Math.max(0, (end?.at ?? Date.now()) - record.startedAt) };
}

/** Every detached task of this user's, but for those in `followed`. */
export async function listPool(root: string, viewer: string, followed: ReadonlySet<unknown>): Promise<Pool> {
  const entries: PoolEntry[] = [];
  const problems: string[] = [];
  const complain = (error: unknown): never[] => {
    problems.push(messageOf(error));
    return [];
  };
  for (const poolId of await poolIds(root).catch(complain)) {
    if (followed.has(poolId)) continue;
    await readTaskRecord(root, poolId)
      .then(async (record) => record && entries.push(await inspect(root, record, viewer)))
      .catch(complain);
  }
  const rank = ({ state }: PoolEntry): number => (state.kind === "running" ? 0 : 1);
  return { entries: entries.sort((a, b) => rank(a) - rank(b) || b.record.startedAt - a.record.startedAt), problems };
}

/** A task for a detached command that is already running, or has run. */
export function taskFromRecord(root: string, record: TaskRecord, host: TaskHost, bookmark?: Bookmark): Task {
  const { poolId, pid, processStart: start, nonce, graceMs, startedAt } = record;
  const folder = poolFolder(root, poolId);
  const execution = currentPlatform(host.absorb).followDetached({
    pid,
    start,
    folder,
    nonce,
    graceMs,
    sessionId: host.id,
  });
  const spec = { ...record.spec, detach: true };
  return new Task(
    { spec, execution, log: logOf(root, record), startedAt, poolId, ...(bookmark && { bookmark }) },
    host,
  );
}
