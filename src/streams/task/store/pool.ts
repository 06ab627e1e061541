import { join } from "node:path";
import { messageOf } from "../../errors.ts";
import { sessionFolder } from "../../log/storage.ts";
import type { EngineContext } from "../context.ts";
import type { Status } from "../state.ts";
import { Task } from "../task.ts";
import { poolFolder, poolIds, readTaskRecord, type TaskRecord } from "./records.ts";
import { TaskLog } from "./task-log.ts";

/** A detached task as seen from outside, by a session that does not follow it. */
export interface PoolEntry {
  readonly record: TaskRecord;
  readonly log: TaskLog;
  readonly status: Status;
  readonly runtimeMs: number;
}

export interface Pool {
  /** Running first, then newest. */
  readonly entries: readonly PoolEntry[];
  /** A line for each record that was skipped. */
  readonly problems: readonly string[];
}

type PoolReader = Pick<EngineContext, "root" | "sessionId" | "platform" | "clock">;

export async function poolEntry(context: PoolReader, record: TaskRecord): Promise<PoolEntry> {
  const { root, sessionId, platform, clock } = context;
  // Liveness first: a wrapper that ends in between has left its end record.
  const alive = await platform.isAlive({ pid: record.pid, start: record.processStart });
  const recorded = await platform.readEndRecord(poolFolder(root, record.poolId), sessionId);
  // A kill is recorded before it is carried out, and its Pi may have died in between.
  const end = alive && recorded?.outcome.kind === "killed" ? undefined : recorded;
  return {
    record,
    log: new TaskLog(join(sessionFolder(root, record.sessionId), `${record.taskId}.log`), record.nonce),
    status: end?.outcome ?? { kind: alive ? "running" : "unknown" },
    runtimeMs: Math.max(0, (end?.at ?? clock.now()) - record.startedAt),
  };
}

/** Every detached task of this user's, but for those in `followed`. */
export async function listPool(context: PoolReader, followed: ReadonlySet<unknown>): Promise<Pool> {
  const entries: PoolEntry[] = [];
  const problems: string[] = [];
  const complain = (error: unknown): never[] => {
    problems.push(messageOf(error));
    return [];
  };
  for (const poolId of await poolIds(context.root).catch(complain)) {
    if (followed.has(poolId)) continue;
    await readTaskRecord(context.root, poolId)
      .then(async (record) => record && entries.push(await poolEntry(context, record)))
      .catch(complain);
  }
  const rank = ({ status }: PoolEntry): number => (status.kind === "running" ? 0 : 1);
  return { entries: entries.sort((a, b) => rank(a) - rank(b) || b.record.startedAt - a.record.startedAt), problems };
}

/** A task for a detached command that is already running, or has run. */
export function taskFromPool(
  { root, sessionId, platform, clock }: EngineContext,
  id: string,
  { record, log }: PoolEntry,
): Task {
  const { poolId, pid, processStart: start, nonce, graceMs, startedAt } = record;
  const execution = platform.followDetached({
    pid,
    start,
    folder: poolFolder(root, poolId),
    nonce,
    graceMs,
    sessionId,
  });
  log.limitBytes = record.logLimitBytes;
  const task = new Task(id, { ...record.spec, detach: true }, log, clock);
  task.dispatch({ type: "launched", launched: { execution, poolId }, at: startedAt });
  return task;
}
