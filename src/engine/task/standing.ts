import type { Outage } from "./events.ts";
import type { EndedRound, TaskState } from "./state.ts";

/** Whether a task is ready and healthy, and a watcher's verdict. Nothing else works these out. */
export interface Standing {
  /** What its start waits for has happened. */
  readonly isReady: boolean;
  /** Why nobody can tell when it is ready. */
  readonly readyUnknown: string | undefined;
  /** The port that a server was last found on. */
  readonly port: number | undefined;
  readonly isPortClosed: boolean;
  readonly outage: Outage | undefined;
  /** A watcher's newest round that has ended. */
  readonly round: EndedRound | undefined;
  readonly hasPrintedSinceRound: boolean;
}

export function standingOf(state: TaskState): Standing {
  const { ready, readyUnknown, isPortClosed = false, outage, round, chatter, openRound } = state;
  const hasPrintedSinceRound = openRound !== undefined || (chatter?.number ?? 0) > (round?.number ?? 0);
  return {
    isReady: ready !== undefined,
    readyUnknown,
    port: ready?.port,
    isPortClosed,
    outage,
    round,
    hasPrintedSinceRound,
  };
}
