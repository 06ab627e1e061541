import type { Evidence } from "./evidence.ts";

// All times here are in units of `quietMs`.

export const SHORTEST_QUIET = 0.25;
const LONGEST_QUIET = 30;
/** Two announcements this close together are of one change. */
export const SAME_MOMENT = 0.25;
/** Output that goes on for this long after a closing line is no longer part of its round. */
export const LONGEST_NOISE = 3;
/** Some commands are never idle, so a round that has closed does not wait for ever. */
const LONGEST_BUSY = 30;

/** How long a round waits for more output. */
export interface Patience {
  readonly quiet: number;
  /** How much longer it waits while the command is busy. */
  readonly busy: number;
}

/** The less a round looks finished, the longer it waits. */
export function patienceOf(evidence: Evidence): Patience {
  const { closed, closer, idle, troubled, testing, habits } = evidence;
  if (idle && (closed || troubled)) return { quiet: SHORTEST_QUIET, busy: 0 };
  if (closed) {
    // A server may crash just after it listens, and another package's tests may be asleep.
    const quiet = closer === "listening" ? 1 : closer === "package" ? 2 : 0.5;
    return { quiet, busy: LONGEST_BUSY };
  }
  if (evidence.isServerLog) return { quiet: 1, busy: 0 };
  const busy = troubled && !testing ? LONGEST_BUSY : Number.POSITIVE_INFINITY;
  if (habits.signsOff && evidence.started && !idle && (testing || !troubled)) return { quiet: LONGEST_QUIET, busy };
  // Tests sleep, and print errors that they expect.
  if (!idle && (testing || habits.tests)) return { quiet: 5, busy };
  return { quiet: idle || evidence.isChatter ? 1 : 2, busy };
}
