import type { RoundSign } from "./signs.ts";

export type Verdict = "passed" | "failed" | "unclear";

/** What earlier rounds have shown the command to be. */
export interface Habits {
  readonly serves: boolean;
  readonly tests: boolean;
  /** The last round closed and then said that it waits for changes, so this one will too. */
  readonly signsOff: boolean;
  /** A round has ended before. */
  readonly ran: boolean;
}

export const NO_HABITS: Habits = { serves: false, tests: false, signsOff: false, ran: false };

const HEEDED_IN_SERVER_LOG = new Set<RoundSign["kind"]>([
  "change",
  "start",
  "work",
  "built",
  "failed",
  "listening",
  "idle",
]);
const HEEDED_IN_TESTS = new Set<RoundSign["kind"]>(["exited", "package", "tested", "testsFailed"]);

/** Weighs the signs of one round. */
export class Evidence {
  habits: Habits;
  /** A closing line has come, and no sign of more work since. */
  closed = false;
  /** The kind of the last closing line. */
  closer: RoundSign["kind"] | undefined;
  /** The command says that it waits for changes. */
  idle = false;
  /** Tests are running, and whatever they print says nothing about the round. */
  testing = false;
  /** There has been a sign of a start or of work. */
  started = false;
  /** A test's expected error is `printed`. A diagnostic or a failed test is `reported`, and no summary undoes it. */
  #trouble: "printed" | "reported" | undefined;
  #troubleSincePass = false;
  #pass: { readonly text: string; readonly counts: boolean } | undefined;
  #failure: { readonly text: string; readonly counts: boolean } | undefined;
  /** A failing line that a test may have printed. It counts if no test follows it. */
  #failureInTests: string | undefined;
  /** The label of a live count that has not reached its total. */
  #counting: string | undefined;

  constructor(habits: Habits) {
    this.habits = habits;
  }

  get troubled(): boolean {
    return this.#trouble !== undefined || this.#failure !== undefined;
  }

  get isChatter(): boolean {
    const isFirstWait = this.idle && !this.habits.ran;
    return !this.started && !this.troubled && this.closer === undefined && !isFirstWait;
  }

  /** This is what a server prints as it serves, rather than as it starts. */
  get isServerLog(): boolean {
    return this.closer === "listening" ? this.closed : this.habits.serves && !this.started;
  }

  /** The habits for the next round. */
  get learned(): Habits {
    const { habits, closed, idle, closer } = this;
    // A server's watcher prints "waiting for changes" only after a crash, so a crash does not set the habit.
    const signsOff = closer === "failed" ? habits.signsOff && idle : closed && idle && !habits.serves;
    return { ...habits, signsOff, ran: true };
  }

  get verdict(): Verdict {
    if (this.#failure || this.#failureInTests) return "failed";
    if (this.testing && this.#trouble !== "reported" && !this.idle) return "unclear";
    if (this.#troubleSincePass) return "failed";
    return this.#pass && this.closed && !this.#trouble ? "passed" : "unclear";
  }

  get summary(): string | undefined {
    return (this.verdict === "passed" ? this.#pass : this.#failure)?.text ?? this.#failureInTests;
  }

  /** Whether `sign` means anything here. A healthy server also logs jobs that start, finish and fail. */
  heeds(sign: RoundSign | undefined): boolean {
    if (!sign || !this.isServerLog) return sign !== undefined;
    return HEEDED_IN_SERVER_LOG.has(sign.kind) || Boolean(sign.idle) || (sign.kind === "trouble" && sign.grave);
  }

  /** Returns whether the sign is news, which more of the round may follow. */
  add(sign: RoundSign, text: string): boolean {
    if (!this.heeds(sign)) return false;
    switch (sign.kind) {
      case "idle":
        this.idle = true;
        return true;
      case "trouble":
        return this.#recordTrouble(sign.reported);
      case "change":
      case "start":
      case "work":
      case "activity":
      case "test":
        this.resume(sign.kind === "test");
        return true;
      case "counts":
        this.#count(sign, text);
        return true;
      default:
        return this.#close(sign, text);
    }
  }

  /** There is more work to come, whatever has closed. */
  resume(testing = false): void {
    this.started = true;
    this.closed = this.idle = false;
    this.testing ||= testing;
    if (testing) this.#failureInTests = undefined;
  }

  #recordTrouble(reported: boolean): boolean {
    const isFirst = !this.#troubleSincePass;
    this.#troubleSincePass = true;
    if (this.#trouble !== "reported") this.#trouble = reported ? "reported" : "printed";
    return isFirst;
  }

  #count(sign: RoundSign & { kind: "counts" }, text: string): void {
    if (sign.unfinished) this.#counting ??= sign.label;
    else if (sign.label === this.#counting) this.#counting = undefined;
    if (this.#counting !== undefined) {
      this.resume(true);
      if (sign.failed) this.#recordTrouble(true);
      return;
    }
    if (sign.failed) this.#failure = { text, counts: true };
    else if (sign.passed) this.#passTests(text);
    this.#markClosed("counts");
  }

  #passTests(text: string): void {
    if (this.#trouble === "printed") this.#trouble = undefined;
    this.#troubleSincePass = false;
    this.#failureInTests = undefined;
    this.#pass = { text, counts: true };
    this.habits = { ...this.habits, tests: true };
  }

  #close({ kind, idle = false }: RoundSign, text: string): boolean {
    if (this.testing && !idle && !HEEDED_IN_TESTS.has(kind)) {
      if (kind === "failed") this.#failureInTests = text;
      return kind === "failed" && this.#recordTrouble(false);
    }
    // "Done" may be said of anything, unless it answers a start.
    if (kind === "done" && !this.started && !idle && this.habits.ran) return false;
    if (kind === "failed" || kind === "testsFailed") {
      if (!this.#failure?.counts) this.#failure = { text, counts: false };
    } else if (kind === "package" || kind === "tested") {
      if (!this.#pass?.counts || kind === "package") this.#passTests(text);
    } else if (kind !== "done" || !this.#troubleSincePass) {
      this.#troubleSincePass = false;
      if (!this.#pass?.counts) this.#pass = { text, counts: false };
    }
    if (kind === "listening") this.habits = { ...this.habits, serves: true };
    this.#markClosed(kind);
    this.idle = idle;
    return true;
  }

  #markClosed(kind: RoundSign["kind"]): void {
    this.closed = true;
    this.closer = kind;
    this.testing = this.idle = false;
  }
}
