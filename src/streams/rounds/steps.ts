import { LONG_QUIET, LONGEST_QUIET } from "./patience.ts";
import type { Run } from "./run.ts";

// All times here are in units of `quietMs`.

/** A line may reach us this much after the step that follows it has begun. */
const LINE_LAG = 0.1;
/** By this time after the command's start, the watcher itself has begun. */
const WATCHER_START = 0.25;

/** The round waits for processes that began after `since`, but not past `until`. */
export interface StepWait {
  readonly since: number;
  readonly until: number;
}

/** Go prints a line for each package as it passes, and nothing when all have. */
const isPerPackage = ({ evidence }: Run): boolean => evidence.closed && evidence.closer === "package";

/** Whether more work could change what the run has said so far. */
function mayGoOn({ evidence, habits, hasSignedOff }: Run): boolean {
  if (evidence.isServerLog || evidence.verdict === "failed" || (evidence.isChatter && habits.hasRun)) return false;
  return !(hasSignedOff && (evidence.closer === "exited" || evidence.hasTested));
}

/**
 * A step is a process that a run has started, such as the tests or the server that follow a build. It may be silent
 * and use no CPU, and the run is not over while it lives. But some programs are meant to stay, which only waiting shows.
 */
export class Steps {
  readonly #startedAt: number;
  /** When a round last came to rest. Whatever ran then is part of the watcher. */
  #restedAt: number | undefined;
  #habit: "end" | "stay" | undefined;
  /** What the open round's steps were last seen to do. */
  #seen: "running" | "ended" | undefined;
  /** The last round announced itself, and ended with a step still running. */
  #wasLeftRunning = false;

  constructor(now: number) {
    this.#startedAt = now;
  }

  waitFor(runs: readonly Run[]): StepWait | undefined {
    const open = runs.filter(mayGoOn);
    if (open.length === 0 || this.#habit === "stay") return undefined;
    const since = this.#restedAt ?? Math.min(...open.map((run) => this.#sinceInFirstRound(run)));
    const newsAt = Math.max(...open.map((run) => run.newsAt));
    return { since, until: newsAt + (this.#mustEnd(open) ? LONGEST_QUIET : LONG_QUIET) };
  }

  see(isRunning: boolean): void {
    this.#seen = isRunning ? "running" : this.#seen && "ended";
  }

  /** Called before the runs are judged. One whose step should have ended, and has not, does not pass. */
  finish(runs: readonly Run[], isQuiet: boolean, now: number): void {
    const left = isQuiet && this.#seen === "running" ? runs.filter(mayGoOn) : [];
    if (isQuiet && this.#seen === "ended") this.#habit = "end";
    this.#seen = undefined;
    if (left.length > 0 && this.#restedAt !== undefined) {
      const isOverdue = this.#mustEnd(left);
      for (const run of left) run.isStepOverdue = isOverdue;
      this.#habit = isOverdue ? undefined : "stay";
    }
    if (runs.every(({ evidence }) => evidence.isChatter) && this.#restedAt !== undefined) return;
    if (this.#wasLeftRunning && runs.some(isLateResult)) this.#habit = "end";
    this.#wasLeftRunning = left.some(({ announcedAt }) => announcedAt !== undefined);
    if (isQuiet) this.#restedAt = now;
  }

  #mustEnd(runs: readonly Run[]): boolean {
    return this.#habit === "end" || runs.some(isPerPackage);
  }

  /** At first the watcher's own processes are new too, so a step is one that began with its last word. */
  #sinceInFirstRound(run: Run): number {
    if (isPerPackage(run)) return this.#startedAt + WATCHER_START;
    return Math.max(run.firstNewsAt ?? Number.NEGATIVE_INFINITY, (run.signedOffAt ?? run.newsAt) - LINE_LAG);
  }
}

const isLateResult = ({ announcedAt, evidence }: Run): boolean =>
  announcedAt === undefined && (evidence.hasTested || evidence.hasFailedTests || evidence.hasListened);
