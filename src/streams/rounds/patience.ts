import type { Run } from "./run.ts";

// All times here are in units of `quietMs`.

export const SHORTEST_QUIET = 0.25;
/** Just enough for the rest of what was printed at once. */
export const AT_ONCE = 0.1;
export const LONGEST_QUIET = 30;
/** For what a watcher may be going to say, but has not shown that it always does. */
export const LONG_QUIET = 10;
/** For a step that may follow a first closing line, such as tests after a build. */
const FIRST_QUIET = 3;
/** Output that goes on for this long after a closing line is no longer part of its round. */
export const LONGEST_NOISE = 3;
/** Some commands are never idle, so a round that has closed does not wait for ever. */
export const LONGEST_BUSY = 30;

/** How long a round waits for more output. */
export interface Patience {
  readonly quiet: number;
  /** How much longer it waits while the command is busy. */
  readonly busy: number;
  /** If it ends here, later runs that get here will end at once. */
  readonly isLearning?: boolean;
}

function afterListening({ habits, step }: Run): Patience {
  // A server may crash just after it listens.
  const quiet = Math.max(habits.serves ? 0.5 : 1, 1.5 * Math.min(2, habits.pauseAfter(step) ?? 0));
  return { quiet, busy: habits.serves ? 0 : FIRST_QUIET };
}

/** For a closing line that no run has ended in yet. */
function quietAfterNewEnding({ evidence: { closer, verdict, summary = "" }, habits, isSupervised, port }: Run): number {
  // An old binary may start after a failed build, and another package's tests may be asleep.
  if (closer === "failed" || closer === "package") return 2;
  if (verdict === "failed" || habits.hasPassed) return 0.5;
  if (isSupervised && !port) return LONG_QUIET;
  if (closer === "counts" || closer === "tested") return 1;
  // A line with figures is a tool's own. A bare word of success is often a script's, between two steps.
  return /\d/.test(summary) ? 2 : FIRST_QUIET;
}

function afterClosing(run: Run): Patience {
  const { evidence, habits, hasSignedOff } = run;
  const { closer, verdict } = evidence;
  if (closer === "listening") return afterListening(run);
  if (closer === "request") return { quiet: SHORTEST_QUIET, busy: 0 };
  if (verdict !== "failed" && run.isCutShort) return { quiet: LONGEST_QUIET, busy: Number.POSITIVE_INFINITY };
  // The server that was built has yet to start.
  if (verdict === "passed" && run.port === "closed" && closer !== "exited")
    return { quiet: LONG_QUIET, busy: LONGEST_BUSY };
  // Totals come in several lines, and the last may be the failing one.
  if (habits.endsAt(run)) return { quiet: closer === "counts" && !hasSignedOff ? SHORTEST_QUIET : AT_ONCE, busy: 0 };
  const pause = habits.pauseAfter(run.step);
  if (pause !== undefined) {
    const mayEnd = habits.hasEndedAt(run.step) || verdict === "failed";
    const least = !mayEnd ? FIRST_QUIET : hasSignedOff ? SHORTEST_QUIET : closer === "package" ? 2 : 0.5;
    return { quiet: Math.min(LONGEST_QUIET, Math.max(least, 2 * pause)), busy: LONGEST_BUSY };
  }
  // The first to say that it waits may be one of several.
  if (hasSignedOff) return { quiet: SHORTEST_QUIET, busy: habits.hasRun || verdict === "failed" ? 0 : LONG_QUIET };
  // What works on after a crash is another program.
  if (closer === "died") return { quiet: quietAfterNewEnding(run), busy: FIRST_QUIET, isLearning: true };
  return { quiet: quietAfterNewEnding(run), busy: LONGEST_BUSY, isLearning: true };
}

/** For a server's start that has shown no trouble and no closing line. */
function whileStarting({ habits, port, restarted }: Run): Patience {
  const busy = Number.POSITIVE_INFINITY;
  if (port === "reopened") return habits.serves ? { quiet: 1, busy: FIRST_QUIET } : { quiet: 2, busy: LONGEST_BUSY };
  if (habits.saysListening === "always") return { quiet: LONGEST_QUIET, busy };
  if (habits.saysListening === "perhaps") return { quiet: LONG_QUIET, busy };
  // The port may still be the old process's.
  if (port === "open") return { quiet: FIRST_QUIET, busy: LONGEST_BUSY };
  if (port === "closed" && (habits.serves || !habits.hasRun)) return { quiet: LONGEST_QUIET, busy };
  return { quiet: port && restarted ? LONG_QUIET : 2, busy };
}

/** The less a run looks finished, the longer it waits. */
export function patienceOf(run: Run, isServerStart: boolean): Patience {
  const { evidence, habits } = run;
  const { closed, idle, troubled, testing } = evidence;
  if (closed) return afterClosing(run);
  if (idle && troubled) return { quiet: SHORTEST_QUIET, busy: 0 };
  if (isServerStart && !troubled && !testing) return whileStarting(run);
  if (evidence.isServerLog) {
    // The request that is being compiled, or that the error was for, is logged once it has been answered.
    const awaitsRequest = run.pages.isUntried && !troubled && (evidence.compilesPage || evidence.hasErrors);
    return awaitsRequest ? { quiet: FIRST_QUIET, busy: LONGEST_BUSY } : { quiet: 1, busy: 0 };
  }
  const busy = troubled && !testing ? LONGEST_BUSY : Number.POSITIVE_INFINITY;
  const willSignOff = habits.signsOff !== "never" && evidence.started;
  // Tests that have begun end in totals, however long the first run sleeps.
  if (testing && !idle && !habits.hasRun) return { quiet: LONGEST_QUIET, busy };
  if (willSignOff && !idle && (testing || !troubled)) return { quiet: LONGEST_QUIET, busy };
  // Tests sleep, and print errors that they expect.
  if (!idle && (testing || habits.tests)) return { quiet: 5, busy };
  return { quiet: idle || evidence.isChatter ? 1 : 2, busy };
}
