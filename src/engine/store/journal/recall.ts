// Reading tasks back from a journal.

import { join } from "node:path";
import type { Outcome } from "../../../process/execution.ts";
import { pidExists } from "../../../process/pid.ts";
import { UNREAD } from "../../attention/bookmarks.ts";
import { type EngineContext, tellWithNextRequest } from "../../context.ts";
import { FINISHED_KEPT, type TaskRegistry } from "../../task/registry.ts";
import { isAlive } from "../../task/state.ts";
import { Task } from "../../task/task.ts";
import { sessionFolder } from "../folders.ts";
import type { LogFolder } from "../log-folder.ts";
import { type End, NO_PROCESS, type Reader, replay } from "../stored-task.ts";
import { TaskLog } from "../task-log.ts";
import { readJournal, type StartEntry, type TaskEntries } from "./format.ts";

/** Whether the Pi that started a task still runs. Not every system can tell one Pi from a later one with its pid. */
const ownerLives = async ({ platform }: Reader, { owner }: StartEntry): Promise<boolean> =>
  owner.start === "" ? pidExists(owner.pid) : platform.processExists(owner);

/** How a task that is not detached has ended. If its Pi died, the guard has killed what is local, and marked the log. */
async function endOf(
  reader: Reader,
  { start, process, ...entries }: TaskEntries,
  log: TaskLog,
): Promise<End | undefined> {
  const end = entries.end as End | undefined;
  const isFinal = end && end.outcome.kind !== "disconnected";
  if ((isFinal && !end.hasLeftovers) || (await ownerLives(reader, start))) return end;
  if (isFinal) return { ...end, hasLeftovers: false };
  const at = (await log.extent().catch(() => undefined))?.modifiedAt ?? start.at;
  const mayRun =
    !start.isWaiting && (start.location || (process && (await reader.platform.processExists(process.process))));
  const outcome: Outcome = mayRun
    ? { kind: "unknown", detail: "may still be running" }
    : { kind: "killed", reason: "session ended" };
  return { outcome, at };
}

/** A task in the journal of the session `sessionId`, as it stands now. */
export async function taskFromJournal(
  reader: Reader,
  sessionId: string,
  entries: TaskEntries,
  isCurrent?: boolean,
): Promise<Task> {
  const { root, platform, clock } = reader;
  const { id, spec, nonce, startedBy, project, graceMs, location, poolId, ...start } = entries.start;
  const log = new TaskLog(join(root, start.log), nonce);
  const end = await endOf(reader, entries, log);
  // Found by a pid and its start, so that a reused pid is never taken for it.
  const process = (!end || end.hasLeftovers) && entries.process?.process;
  const execution = process
    ? platform.followDetached({ ...process, folder: sessionFolder(root, sessionId), sessionId, nonce, graceMs })
    : NO_PROCESS;
  const stored = isCurrent === undefined ? undefined : { isCurrent, listedAt: start.at, graceMs };
  const launched =
    start.isWaiting && !end ? undefined : { execution, location, poolId, assignedPort: start.assignedPort };
  const listing = { name: spec.name, startedBy, sessionId, project, stored };
  return replay(new Task(id, spec, log, clock), listing, launched, start.startedAt, end);
}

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
  const found = await Promise.all(newest.map((entries) => taskFromJournal(context, context.sessionId, entries)));
  // One that is alive belongs to another Pi that has this session open, or was kept by the session that came next.
  const ended = found.filter(({ state }) => !isAlive(state));
  tasks.recall(ended);
  const toldAt = new Map(newest.map(({ start, told }) => [start.id, told?.at]));
  for (const task of tasks.known.filter((task) => ended.includes(task))) {
    const bookmark = { ...UNREAD, toldAt: toldAt.get(task.id), isRecalled: true } as const;
    context.attention.dispatch({ type: "listed", task, bookmark });
    if (bookmark.toldAt === undefined) tellWithNextRequest(context, task, "ended-earlier");
  }
  return ended;
}
