import type { Verdict } from "./evidence.ts";
import { Habits } from "./habits.ts";
import { Pages } from "./pages.ts";
import { LONGEST_QUIET, type Patience, patienceOf } from "./patience.ts";
import { Requests } from "./requests.ts";
import { type Heard, Run } from "./run.ts";
import { FailingFiles } from "./test-files.ts";
import { UnnamedTools } from "./unnamed-tools.ts";
import { ViteLog } from "./vite.ts";

/** Why a run is over. Only a quiet one shows how runs end. */
export type EndCause = "quiet" | "interrupted" | "end of log";

/** How a run went. */
export interface Outcome {
  readonly run: Run;
  readonly verdict: Verdict;
  readonly summary: string | undefined;
  readonly isChatter: boolean;
  readonly crashed: boolean;
  readonly isPartial: boolean;
  /** The test files and tools that keep it from passing, because they failed earlier and have not run since. */
  readonly stillFailing: readonly string[];
  /** The errors of the failed build that it is only the rest of. */
  readonly inherits: Run["troubleLines"] | undefined;
}

/** A first run's banner says less about later runs, so only output that comes this soon is taken for more of it. */
const SOON_AFTER_FIRST = 10;

/** One command that reruns its work: its run under way, and what its earlier runs have left. */
export class Watcher {
  readonly habits = new Habits();
  readonly vite = new ViteLog();
  run: Run | undefined;
  /** Its last run that was no chatter. */
  last: Outcome | undefined;
  readonly #isServer: boolean;
  readonly #pages = new Pages();
  readonly #requests = new Requests(this.#pages);
  readonly #files = new FailingFiles();
  readonly #tools = new UnnamedTools();
  #runs = 0;

  constructor(isServer: boolean) {
    this.#isServer = isServer;
  }

  get patience(): Patience | undefined {
    return this.run && patienceOf(this.run, this.#isServerStart(this.run));
  }

  /** A closing line that says it listens needs no look at the port, and nor does a healthy log. */
  get needsPort(): boolean {
    const evidence = this.run?.evidence;
    if (!evidence) return false;
    return evidence.troubled || evidence.hasErrors || !evidence.isServerLog || evidence.closer === "built";
  }

  /** It has nothing more to say in this run, however much the command goes on printing. */
  get hasSaidAll(): boolean {
    const { run } = this;
    if (!run) return true;
    return (run.evidence.closed && !run.isCutShort) || run.evidence.isServerLog || this.#servesSilently(run);
  }

  get failingPages(): string[] {
    return this.#pages.failing;
  }

  get hasFailedRequest(): boolean {
    return this.#requests.hasFailedIn(this.run);
  }

  begin(now: number): Run {
    if (this.run) return this.run;
    const run = new Run(this.habits, this.#pages, now);
    const { last } = this;
    // What a server prints after its death is a new start, unless something has said that it waits for a change.
    const isDown = last?.crashed && !last.run.evidence.idle && last.run.port !== "open" && last.run.port !== "reopened";
    if (isDown) run.evidence.resume();
    if (isDown && this.#isServer) run.seePort(false, now);
    this.run = run;
    return run;
  }

  hear(line: Heard, number: number): boolean {
    this.#tools.hear(line);
    this.vite.hear(line.whole, line.text, line.sign);
    const run = this.begin(line.at);
    const isNews = run.add(line, number);
    this.#requests.hear(run, line);
    return isNews;
  }

  /** Whether it compiles on request, and has neither failed nor started anew since an edit at `at`. */
  isUntriedSince(at: number): boolean {
    const run = this.run?.evidence.isChatter === false ? this.run : this.last?.run;
    if (!run || !this.#requests.compilesPages) return false;
    return (run.announcedAt ?? run.beganAt) < at || !(run.evidence.troubled || run.evidence.started);
  }

  /** Returns whether a request has shown that the edit broke a page. */
  seeEdit(at: number, now: number): boolean {
    return this.#requests.seeEdit(at, () => this.begin(now));
  }

  finish(cause: EndCause): Outcome | undefined {
    const { run } = this;
    if (!run) return undefined;
    const outcome = this.#judge(run, cause);
    this.#learn(outcome, cause);
    this.run = undefined;
    return outcome;
  }

  #isServerStart(run: Run): boolean {
    const { habits, evidence } = run;
    if (!habits.serves) return this.#isServer;
    return run.restarted || (evidence.started && (run.port === "closed" || run.port === "reopened"));
  }

  /** It has started, said nothing of it, and its port is open. */
  #servesSilently(run: Run): boolean {
    const { closed, troubled, testing } = run.evidence;
    if (closed || troubled || testing || !this.#isServerStart(run)) return false;
    if (run.port === "reopened") return true;
    return run.port === "open" && run.habits.saysListening !== "always" && run.lastSign !== "work";
  }

  /** Whether `run` is only the rest of the last one: that began with a sign of work, and this has none. */
  #continuesLast(run: Run): boolean {
    const before = this.last?.run;
    if (!before?.opened || before.hasSignedOff || run.opened !== false || run.step === before.step) return false;
    return run.beganAt - before.newsAt <= (this.#runs > 1 ? LONGEST_QUIET : SOON_AFTER_FIRST);
  }

  #verdictOn(run: Run, cause: EndCause): Verdict {
    const { evidence } = run;
    if (evidence.hasErrors && run.port === "closed") return "failed";
    if (cause === "quiet" && this.#servesSilently(run)) return "passed";
    if (evidence.verdict !== "passed") return evidence.verdict;
    if (run.isCutShort) return "unclear";
    // What starts or exits after a failed build, with no build of its own, is the old program.
    const isOld = this.last?.run.evidence.isBuildFailure && this.#continuesLast(run);
    return isOld && (evidence.closer === "listening" || evidence.closer === "exited") ? "failed" : "passed";
  }

  #judge(run: Run, cause: EndCause): Outcome {
    const { evidence } = run;
    const own = this.#verdictOn(run, cause);
    const hasTotals = evidence.closed && (evidence.hasTested || own === "failed");
    if (hasTotals || run.files.cleared.size > 0) this.#files.update(run.files, hasTotals);
    this.#tools.noteTests(evidence);
    const stillFailing =
      own === "passed" || (own === "unclear" && evidence.reloaded)
        ? [...(evidence.hasTested ? this.#files.names : []), ...this.#tools.failing]
        : [];
    const verdict = stillFailing.length > 0 ? "unclear" : own;
    const isInherited = own === "failed" && evidence.verdict === "passed" && !evidence.hasErrors;
    return {
      run,
      verdict,
      summary: isInherited ? this.last?.summary : verdict === evidence.verdict ? evidence.summary : undefined,
      isChatter: evidence.isChatter && verdict === "unclear",
      crashed: verdict === "failed" && !isInherited && this.#hasCrashed(run),
      isPartial: this.#files.isPartial(run.files),
      stillFailing,
      inherits: isInherited ? this.last?.run.troubleLines : undefined,
    };
  }

  /** The server died or did not come up, as against a build that failed while it goes on serving. */
  #hasCrashed({ evidence, habits, port, restarted }: Run): boolean {
    if (!(this.#isServer || habits.serves || evidence.hasListened)) return false;
    // A compiler that was started as a server has no port to lose.
    if (!habits.serves && !evidence.hasListened && evidence.isBuildFailure && !evidence.died) return false;
    if (evidence.closed && evidence.closer === "listening") return port === "closed";
    return (
      evidence.died ||
      port === "closed" ||
      ((restarted || !habits.serves) && !evidence.isBuildFailure && !evidence.isServerLog)
    );
  }

  #learn(outcome: Outcome, cause: EndCause): void {
    const { run, verdict, isChatter } = outcome;
    const { evidence, hasSignedOff } = run;
    const { habits, last } = this;
    if (isChatter) {
      habits.hasRun = true;
      return;
    }
    if (last?.run.evidence.closed && this.#continuesLast(run)) {
      const isResult = verdict === "passed" && evidence.closer !== "listening" && !last.run.evidence.hasTested;
      habits.overturned(last.run.step, { pause: run.beganAt - last.run.newsAt, isResult });
    }
    for (const [step, sequel] of run.sequels) habits.wentOn(step, sequel);
    const isFirst = this.#runs++ === 0;
    const isSilentStart = verdict === "passed" && !evidence.closed;
    const hasListened = evidence.closed && evidence.closer === "listening";
    if (cause === "quiet" && evidence.closed) habits.ended(run, run.worksOn);
    if (hasListened) habits.saysListening = isFirst ? "perhaps" : "always";
    else if (isSilentStart && run.port !== "reopened") habits.saysListening = "never";
    habits.serves ||=
      evidence.hasListened || (verdict === "passed" && (run.port === "open" || run.port === "reopened"));
    // A server's watcher signs off only after a crash.
    if (hasSignedOff && !habits.serves && !evidence.died) {
      habits.signsOff = isFirst && evidence.closer !== "exited" && !run.isSupervised ? "perhaps" : "always";
    } else if (habits.serves || (cause === "quiet" && verdict !== "failed" && !hasSignedOff)) habits.signsOff = "never";
    if (verdict === "failed" && evidence.isServerLog) this.#pages.broke();
    if (verdict === "passed" && evidence.closer !== "request") this.#pages.forget();
    habits.tests ||= evidence.hasTested;
    habits.hasPassed ||= verdict === "passed";
    habits.hasRun = true;
    this.last = outcome;
  }
}
