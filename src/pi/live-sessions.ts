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
export const liveSessions = processWide("sessions/3", () => new Map<string, LiveSession>());

/** What waits for the session that is about to start, by its file. One that has no file is under "". */
export const handovers = processWide("handovers/2", () => new Map<string, Handover>());

/** As much as we need of the engine that an earlier release started in this process, before an upgrade and a `/reload`. */
interface EarlierEngine {
  readonly tasks: { readonly all: readonly EarlierTask[]; readonly known?: readonly EarlierTask[] };
  close(): Promise<unknown>;
}

/** The first release kept all in `status`, and the next one in `state`. */
interface EarlierTask {
  readonly poolId?: string;
  readonly status: { readonly writable?: boolean; readonly leftovers?: boolean };
  readonly state?: { readonly isLogOpen: boolean; readonly hasLeftovers?: boolean };
}

const firstEngines = processWide("sessions/1", () => new Map<string, EarlierEngine>());
const secondSessions = processWide("sessions/2", () => new Map<string, { engine: EarlierEngine }>());
const earlierEngine = (sessionId: string): EarlierEngine | undefined =>
  firstEngines.get(sessionId) ?? secondSessions.get(sessionId)?.engine;

/** Whether the earlier release's code still looks after tasks of this session that die with Pi. */
export function hasEarlierTasks(sessionId: string): boolean {
  const { all = [], known = all } = earlierEngine(sessionId)?.tasks ?? {};
  return known.some(
    ({ poolId, status, state }) =>
      !poolId && (status.writable || status.leftovers || state?.isLogOpen || state?.hasLeftovers),
  );
}

/** Stops those tasks. Its detached ones go on, and are picked up from disk. */
export async function closeEarlierSession(sessionId: string): Promise<void> {
  const engine = earlierEngine(sessionId);
  for (const sessions of [firstEngines, secondSessions]) sessions.delete(sessionId);
  // Its timers do not keep Node alive, and this file loads before the streams that could.
  const hold = engine && setInterval(() => {}, 60_000);
  await engine?.close().finally(() => clearInterval(hold));
}
