// When a command that has failed is started again, and when that is given up.

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 8000;
/** A run that was ready and has lasted this long is a recovery, and its crash the first of a new series. */
export const STABLE_MS = 15_000;
const GIVE_UP_MS = 30_000;

/** Crashes with no recovery between them. */
export interface CrashLoop {
  readonly firstAt: number;
  /** Until the next start. Absent once it is given up. */
  readonly delayMs: number | undefined;
}

export function afterCrash(loop: CrashLoop | undefined, at: number, ranMs: number, wasReady: boolean): CrashLoop {
  if (!loop?.delayMs || (wasReady && ranMs >= STABLE_MS)) return { firstAt: at, delayMs: FIRST_DELAY_MS };
  const { firstAt, delayMs } = loop;
  return { firstAt, delayMs: at - firstAt < GIVE_UP_MS ? Math.min(LONGEST_DELAY_MS, 2 * delayMs) : undefined };
}
