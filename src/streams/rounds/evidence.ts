import type { Habits } from "./habits.ts";
import type { Pages } from "./pages.ts";
import type { RoundSign, SignKind } from "./signs.ts";
import type { PageLoad } from "./vite.ts";

export type Verdict = "passed" | "failed" | "unclear";

const HEEDED_IN_SERVER_LOG = new Set<SignKind>([
  "change",
  "restart",
  "reload",
  "start",
  "work",
  "built",
  "rebuilt",
  "failed",
  "died",
  "listening",
  "idle",
]);
const HEEDED_IN_TESTS = new Set<SignKind>(["exited", "package", "tested", "testsFailed"]);

interface ClosingLine {
  readonly text: string;
  readonly counts: boolean;
  /** It is a page's 5xx, which a later answer for that page undoes. */
  readonly isRequest?: true;
}

/** Weighs the signs of one run. */
export class Evidence {
  readonly #habits: Habits;
  readonly #pages: Pages;
  /** A closing line has come, and no sign of more work since. */
  closed = false;
  /** The kind of the last closing line. */
  closer: SignKind | undefined;
  /** The command says that it waits for changes. */
  idle = false;
  /** Tests are running, and whatever they print says nothing about the round. */
  testing = false;
  /** There has been a sign of a start or of work. */
  started = false;
  /** A running server has taken a change in, and will compile it only when asked. */
  reloaded = false;
  /** A running server is compiling a page that it was asked for. */
  compilesPage = false;
  /** A running server has logged an error. */
  hasErrors = false;
  /** The program has exited with a failure. */
  died = false;
  /** A compiler has rejected the code. */
  isBuildFailure = false;
  hasListened = false;
  hasTested = false;
  /** A test's expected error is `printed`. A diagnostic or a failed test is `reported`, and no summary undoes it. */
  #trouble: "printed" | "reported" | undefined;
  #troubleSincePass = false;
  #pass: ClosingLine | undefined;
  #failure: ClosingLine | undefined;
  /** A failing line that a test may have printed. It counts if no test follows it. */
  #failureInTests: string | undefined;
  /** The label of a live count that has not reached its total. */
  #counting: string | undefined;

  constructor(habits: Habits, pages: Pages) {
    this.#habits = habits;
    this.#pages = pages;
  }

  get troubled(): boolean {
    return this.#trouble !== undefined || this.#failure !== undefined;
  }

  get hasFailedTests(): boolean {
    return this.#failure?.counts === true;
  }

  get isChatter(): boolean {
    const isFirstWait = this.idle && !this.#habits.hasRun;
    return !this.started && !this.reloaded && !this.troubled && this.closer === undefined && !isFirstWait;
  }

  /** This is what a server prints as it serves, rather than as it starts. */
  get isServerLog(): boolean {
    return this.closer === "listening" ? this.closed : this.#habits.serves && !this.started;
  }

  get verdict(): Verdict {
    if (this.#failure || this.#failureInTests || this.isBuildFailure) return "failed";
    if (this.testing && this.#trouble !== "reported" && !this.idle) return "unclear";
    if (this.#troubleSincePass) return "failed";
    return this.#pass && this.closed && !this.#trouble ? "passed" : "unclear";
  }

  get summary(): string | undefined {
    return (this.verdict === "passed" ? this.#pass : this.#failure)?.text ?? this.#failureInTests;
  }

  /** Whether `sign` means anything here. A healthy server also logs jobs that start, finish and fail. */
  heeds(sign: RoundSign | undefined): boolean {
    if (!sign || sign.kind === "request" || sign.kind === "page") return false;
    if (!this.isServerLog) return true;
    if (sign.kind !== "trouble") return HEEDED_IN_SERVER_LOG.has(sign.kind) || Boolean(sign.idle);
    if (sign.diagnostic || sign.isUnparsed) return true;
    // Just after it listens, a server may still be starting.
    return sign.grave && this.closer === "listening" && !this.hasErrors;
  }

  /** Returns whether the sign is news, which more of the round may follow. */
  add(sign: RoundSign, text: string): boolean {
    if (!this.heeds(sign)) return this.isServerLog && this.#serve(sign, text);
    switch (sign.kind) {
      case "idle":
        this.idle = true;
        return true;
      case "trouble":
        this.isBuildFailure ||= sign.diagnostic && !this.testing;
        return this.#recordTrouble(sign.reported);
      case "reload":
        return this.#reload();
      case "change":
      case "restart":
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
        return sign.kind === "rebuilt" && this.#compilesUnasked ? this.#reload() : this.#close(sign, text);
    }
  }

  /** A start has its own closing line, which only a failure overrules. */
  addLoad({ verdict, text }: PageLoad): void {
    if (verdict === "failed") this.#failure ??= { text, counts: false };
    else if (this.closed || this.hasErrors) return;
    else this.#pass = { text, counts: false };
    if (!this.closed) this.#markClosed("request");
  }

  /** There is more work to come, whatever has closed. */
  resume(testing = false): void {
    this.started = true;
    this.closed = this.idle = false;
    this.testing ||= testing;
    if (testing) this.#failureInTests = undefined;
  }

  /** A server prints `Compiled` for broken code too, if it has not yet been asked for the page. */
  get #compilesUnasked(): boolean {
    return this.isServerLog && (!this.closed || (this.closer === "request" && !this.troubled));
  }

  /** Takes an entry of a running server's log. */
  #serve(sign: RoundSign, text: string): boolean {
    this.hasErrors ||= sign.kind === "trouble" && sign.isError;
    this.compilesPage ||= sign.kind === "page";
    if (sign.kind === "page") this.#pages.isUntried = true;
    if (sign.kind !== "request") return false;
    if (this.closer === "listening" && this.#trouble === "printed" && this.#troubleSincePass && sign.status >= 400) {
      // The error since it began to listen was this request's.
      [this.#trouble, this.#troubleSincePass, this.hasErrors] = [undefined, false, true];
    }
    if (this.isBuildFailure) this.#pages.broke();
    const verdict = this.#pages.judge(sign);
    if (verdict === "failed") this.#failure ??= { text, counts: false, isRequest: true };
    if (verdict === "passed") this.#pass = { text, counts: false };
    if (verdict === "passed" && this.#failure?.isRequest) this.#failure = undefined;
    if (verdict) this.#markClosed("request");
    return verdict !== undefined;
  }

  #reload(): true {
    this.reloaded = true;
    this.closed = false;
    this.#pages.changed();
    return true;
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
    this.hasTested = true;
  }

  #close({ kind, idle = false }: RoundSign, text: string): boolean {
    const isFailure = kind === "failed" || kind === "died";
    if (this.testing && !idle && !HEEDED_IN_TESTS.has(kind)) {
      if (isFailure) this.#failureInTests = text;
      return isFailure && this.#recordTrouble(false);
    }
    // "Done" may be said of anything, unless it answers a start.
    if (kind === "done" && !this.started && !idle && this.#habits.hasRun) return false;
    if (isFailure || kind === "testsFailed") {
      this.died ||= kind === "died";
      this.isBuildFailure ||= kind === "failed";
      if (!this.#failure?.counts) this.#failure = { text, counts: false };
    } else if (kind === "package" || kind === "tested") {
      if (!this.#pass?.counts || kind === "package") this.#passTests(text);
    } else if (kind !== "done" || !this.#troubleSincePass) {
      // The compiler's own word of success puts its findings in doubt: they may have been warnings.
      if (kind === "built" && !this.#failure) this.isBuildFailure = false;
      this.#troubleSincePass = false;
      if (!this.#pass?.counts) this.#pass = { text, counts: false };
    }
    this.hasListened ||= kind === "listening";
    this.#markClosed(kind);
    this.idle = idle;
    return true;
  }

  #markClosed(kind: SignKind): void {
    this.closed = true;
    this.closer = kind;
    this.testing = this.idle = false;
  }
}
