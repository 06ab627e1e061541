import { firstValueFrom, from, lastValueFrom, mergeMap, race, toArray } from "rxjs";
import type { Execution } from "../../process/execution.ts";
import { messageOf } from "../../streams/errors.ts";
import type { EngineContext } from "../context.ts";
import type { Status } from "../task/state.ts";
import { Task } from "../task/task.ts";
import { logPathOf, poolFolder, poolIds, readTaskRecord, type TaskRecord } from "./records.ts";
import { TaskLog } from "./task-log.ts";

export const READS_AT_ONCE = 16;
/** For this long after an exit, a kill's reason may still be recorded, and outrank it. */
const SETTLED_MS = 5000;
const CATCH_UP_MS = 1500;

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
    log: new TaskLog(logPathOf(root, record), record.nonce),
    status: end?.outcome ?? { kind: alive ? "running" : "unknown" },
    runtimeMs: Math.max(0, (end?.at ?? clock.now()) - record.startedAt),
  };
}

/** Every detached task of this user's, but for those in `followed`. Those that are long over are kept in `settled`. */
export async function listPool(
  context: PoolReader,
  followed: ReadonlySet<unknown>,
  settled = new Map<string, PoolEntry>(),
): Promise<Pool> {
  const problems: string[] = [];
  const complain = (error: unknown): never[] => {
    problems.push(messageOf(error));
    return [];
  };
  async function read(poolId: string): Promise<PoolEntry[]> {
    const record = await readTaskRecord(context.root, poolId);
    if (!record) return [];
    const entry = await poolEntry(context, record);
    if (context.clock.now() - record.startedAt - entry.runtimeMs > SETTLED_MS) settled.set(poolId, entry);
    return [entry];
  }
  const ids = (await poolIds(context.root).catch(complain)).filter((poolId) => !followed.has(poolId));
  const known = ids.flatMap((poolId) => settled.get(poolId) ?? []);
  const unknown = from(ids.filter((poolId) => !settled.has(poolId)));
  const found = unknown.pipe(
    mergeMap((poolId) => read(poolId).catch(complain), READS_AT_ONCE),
    toArray(),
  );
  const entries = [...known, ...(await lastValueFrom(found)).flat()];
  const rank = ({ status }: PoolEntry): number => (status.kind === "running" ? 0 : 1);
  return { entries: entries.sort((a, b) => rank(a) - rank(b) || b.record.startedAt - a.record.startedAt), problems };
}

/** The processes of a detached command, which any Pi may have started. */
export function followRecord({ root, sessionId, platform }: PoolReader, record: TaskRecord): Execution {
  const { poolId, pid, processStart: start, nonce, graceMs } = record;
  return platform.followDetached({ pid, start, folder: poolFolder(root, poolId), nonce, graceMs, sessionId });
}

/** A task for a detached command that is already running, or has run. */
export function taskFromPool(context: EngineContext, id: string, { record, log }: PoolEntry): Task {
  const launched = { execution: followRecord(context, record), poolId: record.poolId };
  log.limitBytes = record.logLimitBytes;
  const task = new Task(id, { ...record.spec, detach: true }, log, context.clock);
  task.dispatch({ type: "launched", launched, at: record.startedAt });
  return task;
}

/** A task from `taskFromPool` starts out as running. For one that is over, this waits until its state says so. */
export const catchUpWithEnd = (task: Task): Promise<unknown> =>
  firstValueFrom(race(task.ended, task.clock.after(CATCH_UP_MS)), { defaultValue: undefined });
