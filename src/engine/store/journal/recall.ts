// From what a journal says of a task to a task that can be listed and read. Nothing here follows or stops it.
import { join } from "node:path";
import { NEVER } from "rxjs";
import { type Execution, NOTHING_TO_STOP, type Outcome } from "../../../process/execution.ts";
import { UNSEEN } from "../../../process/executions/supervision.ts";
import { pidExists } from "../../../process/pid.ts";
import type { EngineContext } from "../../context.ts";
import type { Listing } from "../../task/events.ts";
import type { TaskSpec } from "../../task/spec.ts";
import { Task } from "../../task/task.ts";
import type { PoolEntry } from "../pool.ts";
import { TaskLog } from "../task-log.ts";
import type { Recorded } from "./format.ts";

export type Reader = Pick<EngineContext, "root" | "platform" | "clock">;

export interface End {
  readonly outcome: Outcome;
  readonly at: number;
  readonly hasLeftovers?: boolean | undefined;
}

/** How a task stood at one moment. */
export interface Snapshot extends Listing {
  readonly id: string;
  readonly spec: TaskSpec;
  readonly log: TaskLog;
  readonly startedAt: number;
  readonly isWaiting?: boolean | undefined;
  readonly location?: string | undefined;
  readonly poolId?: string | undefined;
  readonly end: End | undefined;
}

const NO_PROCESS: Execution = {
  ...UNSEEN,
  pid: undefined,
  events: NEVER,
  signal: async () => {},
  stop: async () => NOTHING_TO_STOP,
  dispose() {},
};

export function taskFrom({ clock }: Reader, snapshot: Snapshot): Task {
  const { id, spec, log, name, startedBy, startedAt, isWaiting, location, poolId, end } = snapshot;
  const task = new Task(id, spec, log, clock);
  task.dispatch({ type: "listed", id, listing: { name, startedBy } });
  if (isWaiting && !end) return task;
  task.dispatch({ type: "launched", launched: { execution: NO_PROCESS, location, poolId }, at: startedAt });
  if (!end) return task;
  task.dispatch({ type: "exit", outcome: end.outcome, at: Math.max(startedAt, end.at) });
  task.dispatch({ type: "drained", hasLeftovers: end.hasLeftovers ?? false });
  if (!end.hasLeftovers) task.dispatch({ type: "closed", at: end.at });
  return task;
}

/** Whether the Pi that started a task still runs. Not every system can tell one Pi from a later one with its pid. */
export const ownerLives = async ({ platform }: Reader, { start: { owner } }: Recorded): Promise<boolean> =>
  owner.start === "" ? pidExists(owner.pid) : platform.isAlive(owner);

/** The end of a task whose Pi died without recording one. The guard then kills what is local, and marks the log. */
async function endWithPi({ platform }: Reader, { start, process }: Recorded, log: TaskLog): Promise<End> {
  const at = (await log.extent().catch(() => undefined))?.modifiedAt ?? start.at;
  const mayRun = !start.isWaiting && (start.location || (process && (await platform.isAlive(process.process))));
  const outcome: Outcome = mayRun
    ? { kind: "unknown", detail: "may still be running" }
    : { kind: "killed", reason: "session ended" };
  return { outcome, at };
}

/** How a task that is not detached stands now. */
export async function snapshotOf(reader: Reader, recorded: Recorded): Promise<Snapshot> {
  const { start } = recorded;
  const log = new TaskLog(join(reader.root, start.log), start.nonce);
  const facts = { ...start, name: start.spec.name, log };
  const end = recorded.end as End | undefined;
  const isOpen = !end || end.hasLeftovers || end.outcome.kind === "disconnected";
  if (!isOpen || (await ownerLives(reader, recorded))) return { ...facts, end };
  const isFinal = end && end.outcome.kind !== "disconnected";
  return { ...facts, end: isFinal ? { ...end, hasLeftovers: false } : await endWithPi(reader, recorded, log) };
}

/** A detached task as it stands now, without following it. */
export function taskFromEntry(reader: Reader, entry: PoolEntry, id = entry.record.poolId): Task {
  const { record, log, status, runtimeMs } = entry;
  const { poolId, spec, startedAt } = record;
  const isOver = status.kind !== "running" && status.kind !== "waiting";
  const end = isOver ? { outcome: status, at: startedAt + runtimeMs } : undefined;
  return taskFrom(reader, { id, name: spec.name, startedBy: "model", spec, log, startedAt, poolId, end });
}
