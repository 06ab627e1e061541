import { filter, from, lastValueFrom, mergeMap, toArray } from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import type { Launched } from "../task/events.ts";
import type { TaskFacts } from "../task/facts.ts";
import { hasEnded } from "../task/state.ts";
import { Task } from "../task/task.ts";
import { logPathOf, poolFolder, poolIds, projectOf, readTaskRecord, type TaskRecord } from "./records.ts";
import { type End, type Reader, replay } from "./stored-task.ts";
import { TaskLog } from "./task-log.ts";

export const READS_AT_ONCE = 16;
const CATCH_UP_MS = 1500;

export interface Pool {
  /** Running first, then newest. */
  readonly tasks: readonly Task[];
  /** A line for each record that was skipped. */
  readonly problems: readonly string[];
}

/** A detached command that any Pi may have started, as a task that has had no event yet. */
export function openRecord(
  { root, sessionId, platform, clock }: Reader,
  record: TaskRecord,
  id: string,
): [Task, Launched] {
  const { poolId, pid, processStart: start, nonce, graceMs, spec } = record;
  const log = new TaskLog(logPathOf(root, record), nonce);
  log.limitBytes = record.logLimitBytes;
  const execution = platform.followDetached({
    pid,
    start,
    folder: poolFolder(root, poolId),
    nonce,
    graceMs,
    sessionId,
  });
  return [
    new Task(id, { ...spec, detach: true }, log, clock),
    { execution, poolId, assignedPort: record.assignedPort },
  ];
}

export async function endOfRecord(
  { root, sessionId, platform, clock }: Reader,
  record: TaskRecord,
): Promise<End | undefined> {
  // Liveness first: a wrapper that ends in between has left its end record.
  const alive = await platform.processExists({ pid: record.pid, start: record.processStart });
  const end = await platform.readEndRecord(poolFolder(root, record.poolId), sessionId);
  // A kill is recorded before it is carried out, and its Pi may have died in between.
  if (alive) return end?.outcome.kind === "killed" ? undefined : end;
  return end ?? { outcome: { kind: "unknown" }, at: clock.now() };
}

/** A detached task as it stands now. It goes by the id that it has in an open session, if `follower` gives that. */
export async function taskFromPool(
  reader: Reader,
  poolId: string,
  follower?: Pick<TaskFacts, "id" | "sessionId">,
): Promise<Task | undefined> {
  const record = await readTaskRecord(reader.root, poolId);
  if (!record) return undefined;
  const { spec, startedAt, graceMs } = record;
  const { id = poolId, sessionId = record.sessionId } = follower ?? {};
  const stored = { isCurrent: true, listedAt: startedAt, graceMs };
  const listing = { name: spec.name, startedBy: "model", sessionId, project: projectOf(record), stored } as const;
  const [task, launched] = openRecord(reader, record, id);
  return replay(task, listing, launched, startedAt, await endOfRecord(reader, record));
}

/** Every detached task of this user's that `read` gives. */
export async function listPool(root: string, read: (poolId: string) => Promise<Task | undefined>): Promise<Pool> {
  const problems: string[] = [];
  const complain = (error: unknown): undefined => void problems.push(messageOf(error));
  const found = from((await poolIds(root).catch(complain)) ?? []).pipe(
    mergeMap((poolId) => read(poolId).catch(complain), READS_AT_ONCE),
    filter((task) => task !== undefined),
    toArray(),
  );
  const order = (a: Task, b: Task): number =>
    +hasEnded(a.state) - +hasEnded(b.state) || b.state.startedAt - a.state.startedAt;
  return { tasks: (await lastValueFrom(found)).sort(order), problems };
}

/** A task from `openRecord` starts out as running. For one that is over, this waits until its state says so. */
export const catchUpWithEnd = (task: Task): Promise<unknown> => task.clock.firstWithin(CATCH_UP_MS, task.ended);
