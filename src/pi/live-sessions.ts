import type { Observable } from "rxjs";
import type { Engine, Handover } from "../engine/index.ts";
import { processWide } from "../process/process-wide.ts";
import type { TaskAnnouncement } from "../streams/task-announcement.ts";

/** What a session keeps through `/reload`. */
export interface LiveSession {
  readonly engine: Engine;
  readonly announcements: Observable<TaskAnnouncement>;
}

/** The sessions that have loaded the engine, by Pi's session id. */
export const liveSessions = processWide("sessions/2", () => new Map<string, LiveSession>());

/** What waits for the session that is about to start, by its file. One that has no file is under "". */
export const handovers = processWide("handovers/1", () => new Map<string, Handover>());

/** As much as we need of a session that release 0.1.0 started in this process, before an upgrade and a `/reload`. */
interface EarlierSession {
  readonly tasks: { readonly all: readonly { poolId?: string; status: { writable: boolean; leftovers: boolean } }[] };
  close(): Promise<void>;
}

const earlierSessions = processWide("sessions/1", () => new Map<string, EarlierSession>());

/** Whether the earlier release's code still looks after tasks of this session that die with Pi. */
export const hasEarlierTasks = (sessionId: string): boolean =>
  earlierSessions
    .get(sessionId)
    ?.tasks.all.some(({ poolId, status }) => !poolId && (status.writable || status.leftovers)) ?? false;

/** Stops those tasks. Its detached ones go on, and are picked up from disk. */
export async function closeEarlierSession(sessionId: string): Promise<void> {
  const session = earlierSessions.get(sessionId);
  earlierSessions.delete(sessionId);
  // Its timers do not keep Node alive, and this file loads before the streams that could.
  const hold = session && setInterval(() => {}, 60_000);
  await session?.close().finally(() => clearInterval(hold));
}
