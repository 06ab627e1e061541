import { clipLine, templateOf } from "../digest/log-line.ts";
import { durationIn } from "./duration.ts";
import { Evidence } from "./evidence.ts";
import type { Ending, Habits, Sequel } from "./habits.ts";
import type { Pages } from "./pages.ts";
import { isAnnouncement, type RoundSign, type SignKind } from "./signs.ts";
import { TestedFiles } from "./test-files.ts";
import type { ShownLoad } from "./vite.ts";

/** One line of the log, read. All times here are in units of `quietMs`. */
export interface Heard {
  readonly whole: string;
  /** Its start, without its prefix. */
  readonly text: string;
  readonly source: string | undefined;
  readonly sign: RoundSign | undefined;
  readonly clears: boolean;
  readonly at: number;
}

/** Two lines this close together are of one change. */
export const SAME_MOMENT = 0.25;
/** Lines this close together were printed at once. */
const SAME_BURST = 0.05;
/** This long after it says that it listens, a server's errors are no longer those of its start. */
const STARTING = 0.5;
const MOST_TROUBLE_LINES = 12;
const MOST_STEPS = 16;
const RESULTS = new Set<SignKind | undefined>(["counts", "tested", "package", "exited"]);
/** What runs a command, and names it, also tells of its exit. */
const NAMES_COMMAND = /^\W*(?:starting|running):? (?:`.*`|.*\])$/i;
/** Into a pipe, `entr -s` prints this for all earlier runs as the next one starts. */
const ENTR_EXIT = /^\w*sh returned exit code \d+$/;
const FILE_NAME = /([\w@-][\w@.-]{0,99}\.[a-z]\w{0,9})(?=$|[\s'"`,]|\.\s)/i;

/** One watcher's part in a round: what it has said, and when. */
export class Run implements Ending {
  readonly evidence: Evidence;
  readonly habits: Habits;
  readonly pages: Pages;
  readonly files = new TestedFiles();
  readonly beganAt: number;
  /** The first lines from its first trouble on. */
  readonly troubleLines: { readonly number: number; readonly text: string }[] = [];
  /** Its first sign was of a change, a start or work. */
  opened: boolean | undefined;
  /** It is a start of the whole program, rather than a build. */
  restarted = false;
  /** It said that a change set it off. */
  namedChange = false;
  isSupervised = false;
  /** Its watcher's name, in a log that several share. */
  source: string | undefined;
  /** The command was busy after the closing line. */
  worksOn = false;
  /** A process that it started, and that should have ended, is still running. */
  isStepOverdue = false;
  /** `reopened` if the port has opened since the last sign of work. */
  port: "closed" | "open" | "reopened" | undefined;
  durationMs: number | undefined;
  /** A queued run followed it too closely to be told apart, and `durationMs` is that one's. */
  holdsRerun = false;
  /** The file that it said it restarts for. */
  restartedFor: string | undefined;
  /** A fault that loading its page showed, and its log did not. */
  finding: string | undefined;
  lastSign: SignKind | undefined;
  /** When the last sign came that was news, the last closing line, and the last announcement. */
  newsAt: number;
  closedAt: number | undefined;
  /** When the first news came, and the first word that it has exited or waits. */
  firstNewsAt: number | undefined;
  signedOffAt: number | undefined;
  #announcedAt: number | undefined;
  /** When the 5xx came that failed it. */
  #failedAt: number | undefined;
  /** The closing lines that the run has gone on from, each with the silence after it. */
  readonly #steps = new Map<string, { readonly pause: number; readonly wasResult: boolean }>();
  #hasResult = false;
  #hasServed = false;
  #timedLine: string | undefined;
  #firstNews: string | undefined;
  #lastNews = "";
  #lastLine = "";

  constructor(habits: Habits, pages: Pages, now: number) {
    this.habits = habits;
    this.pages = pages;
    this.evidence = new Evidence(habits, pages);
    this.beganAt = this.newsAt = now;
  }

  get step(): string {
    return `${this.lastSign} ${templateOf(this.#lastNews)}`;
  }

  get lastLine(): string {
    return templateOf(this.#lastLine);
  }

  /** A banner or a cleared screen that comes with the result says nothing of when the work began. */
  get announcedAt(): number | undefined {
    // A page fails on the code as it is, whatever the server logged before.
    if (this.#failedAt !== undefined && this.evidence.verdict === "failed") return this.#failedAt;
    const isLate = this.evidence.closed && (this.closedAt ?? 0) - (this.#announcedAt ?? 0) < SAME_BURST;
    return isLate && !this.namedChange ? undefined : this.#announcedAt;
  }

  /** The command has said that it exited, or that it waits. */
  get hasSignedOff(): boolean {
    const { closed, closer, idle } = this.evidence;
    return closed && (idle || closer === "exited");
  }

  /** It has closed, but has not got to where this watcher's runs end. */
  get isCutShort(): boolean {
    const { closed, closer } = this.evidence;
    if (!closed || closer === "listening" || closer === "request") return false;
    if (this.isStepOverdue) return true;
    const lacksSignOff =
      this.habits.signsOff === "always" && !(this.signedOffAt !== undefined && this.evidence.hasTested);
    return !this.hasSignedOff && (lacksSignOff || this.habits.hasResultAfter(this.step));
  }

  /** What followed each closing line but the last. */
  get sequels(): [string, Sequel][] {
    const hasPassed = this.#hasResult && this.evidence.verdict === "passed";
    return [...this.#steps].map(([step, { pause, wasResult }]) => [step, { pause, isResult: hasPassed && !wasResult }]);
  }

  /** Whether the line is the first of the next run. */
  endsBefore({ sign, clears, at, text }: Heard): boolean {
    const { evidence, habits } = this;
    const isLater = at - this.beganAt > SAME_MOMENT;
    if (isAnnouncement(sign) || clears) {
      // A reloader that binds the port itself calls its first start a restart.
      if (!habits.hasRun && sign?.kind === "restart" && evidence.closer === "listening" && !evidence.troubled)
        return at - this.newsAt > SAME_MOMENT || FILE_NAME.test(text);
      if (evidence.closed || evidence.troubled) return true;
      // What comes before the first start is a banner, such as npm's.
      if (evidence.isChatter) return habits.hasRun;
      // A reloader may tell of one restart in two different lines.
      const isSameRestart = sign?.kind === "restart" && this.lastSign === "restart" && !isLike(text, this.#lastNews);
      return isLater && isAnnouncement(sign) && sign?.kind !== "start" && !isSameRestart;
    }
    // The old process's last words may come after the restart was announced.
    if (this.restarted && evidence.died && /^\W*starting `/i.test(text)) return true;
    // Tests that follow a build's pass are its next step.
    const isBuildPass = evidence.verdict === "passed" && !evidence.hasTested;
    if (this.hasSignedOff && evidence.idle && sign?.kind === "test" && !isBuildPass) return true;
    if (evidence.idle && sign?.kind === "work" && isLike(text, this.#firstNews ?? "")) return true;
    // A quick change may come before the first round has been waited out.
    if (sign?.kind === "work" && evidence.verdict === "passed" && text === this.#firstNews) return true;
    if (!evidence.isServerLog) return /\S/.test(text) && this.#isFollowedByRerun(sign, at);
    // A build after a request is no longer part of the start.
    if (evidence.closer === "listening" && sign?.kind === "rebuilt") return this.#hasServed;
    if (evidence.closer === "listening")
      return sign?.kind === "trouble" && sign.grave && !evidence.troubled && at - this.newsAt > STARTING;
    // An error that is followed by the program's exit belongs to it.
    return isLater && evidence.isChatter && !evidence.hasErrors && (evidence.heeds(sign) || isError(sign));
  }

  /** `number` is the line's in the round. Returns whether it is news, which more of the run may follow. */
  add(line: Heard, number: number): boolean {
    const { whole, text, clears, at } = line;
    const sign = this.#isOldExit(line) ? undefined : line.sign;
    const { evidence } = this;
    const wasClosed = evidence.closed;
    this.source ??= line.source;
    this.#hasServed ||= sign?.kind === "request";
    if (clears) evidence.add({ kind: "start" }, whole);
    const isNews = sign !== undefined && evidence.add(sign, whole);
    if (
      clears ||
      (isNews && (isAnnouncement(sign) || (evidence.reloaded && !evidence.closed && sign.kind === "rebuilt")))
    ) {
      this.#announcedAt = at;
    }
    if (clears) this.opened ??= true;
    if (isNews) this.#hearNews(sign, line, wasClosed);
    if (!/\S/.test(text)) return isNews;
    const isClosing = isNews && evidence.closed && sign.kind === evidence.closer && sign.kind !== "request";
    if (isClosing || (isNews && sign.kind === "request")) this.closedAt = at;
    if (!evidence.isServerLog || isNews) this.#readDetails(text, isClosing);
    const isKept = (evidence.troubled || evidence.hasErrors) && this.troubleLines.length < MOST_TROUBLE_LINES;
    if (isKept) this.troubleLines.push({ number, text: structuredClone(clipLine(whole)) });
    return isNews;
  }

  /** Takes a 5xx that `from` has read, now that it is known to follow a change. Returns whether it is news. */
  addAgain(line: Heard, from: Run): boolean {
    if (!line.sign || !this.evidence.add(line.sign, line.whole)) return false;
    this.#hearNews(line.sign, line, false);
    this.closedAt = line.at;
    if (from !== this)
      this.finding = [...new Set([...from.troubleLines.map(({ text }) => text), line.whole])].join("\n");
    return true;
  }

  seePort(isOpen: boolean, now: number): void {
    const wasClosed = this.port === "closed";
    this.port = isOpen ? (wasClosed ? "reopened" : (this.port ?? "open")) : "closed";
    if (isOpen && wasClosed && !this.evidence.closed) this.closedAt = now;
  }

  seeLoad(load: ShownLoad, now: number): void {
    // What the log has said of the fault is more exact.
    if (load.verdict === "failed" && !this.evidence.troubled) this.finding = load.text;
    this.#announcedAt ??= load.askedAt;
    this.evidence.addLoad(load);
    if (this.evidence.closed) this.closedAt ??= now;
  }

  /** An exit that is told in the same breath as a change is that of the program from before the change. */
  #isOldExit({ sign, text, at }: Heard): boolean {
    if (sign?.kind !== "exited" && sign?.kind !== "died") return false;
    if (ENTR_EXIT.test(text)) return this.#lastLine === "" || ENTR_EXIT.test(this.#lastLine);
    return this.lastSign === "change" && this.#lastLine === this.#lastNews && at - this.newsAt <= SAME_MOMENT;
  }

  /** A tool that shows no start may queue a run, whose output then comes on the heels of this one's time and result. */
  #isFollowedByRerun(sign: RoundSign | undefined, at: number): boolean {
    const { evidence, habits, durationMs } = this;
    const isOver = evidence.closed && durationMs !== undefined && !this.opened && habits.hasPassed;
    if (!isOver || sign?.kind === "idle" || (habits.longestPause ?? 0) > 2 * SAME_BURST) return false;
    if (evidence.closer !== "counts") return !habits.tests && habits.longestPause === undefined;
    return (
      sign?.kind === "test" || (at - this.newsAt > 2 * SAME_BURST && (evidence.idle || habits.endsIn(this.lastLine)))
    );
  }

  #hearNews(sign: RoundSign, { text, at }: Heard, wasClosed: boolean): void {
    const { evidence } = this;
    const { kind } = sign;
    if (wasClosed && kind !== "idle" && kind !== "request" && this.#steps.size < MOST_STEPS) {
      const pause = Math.max(at - this.newsAt, this.#steps.get(this.step)?.pause ?? 0);
      this.#steps.set(this.step, { pause, wasResult: this.#hasResult });
    }
    this.#hasResult ||= RESULTS.has(kind) && evidence.closed;
    this.opened ??= isAnnouncement(sign) || kind === "work" || kind === "activity";
    if (sign.kind === "request" && sign.status >= 500) this.#failedAt = at;
    this.restarted ||= kind === "restart";
    if (kind === "restart") this.restartedFor ??= FILE_NAME.exec(text)?.[1];
    this.namedChange ||= isAnnouncement(sign) && kind !== "start";
    this.isSupervised ||= NAMES_COMMAND.test(text);
    if (this.port === "reopened" && (kind === "work" || kind === "restart")) this.port = "open";
    this.#firstNews ??= text;
    this.firstNewsAt ??= at;
    if (this.hasSignedOff) this.signedOffAt ??= at;
    this.#lastNews = text;
    this.lastSign = kind;
    this.newsAt = at;
  }

  #readDetails(text: string, isClosing: boolean): void {
    // Go times each package's tests, and not the build that read the files.
    const ms = durationIn(text, isClosing && this.lastSign !== "package");
    const timedLine = ms === undefined ? undefined : templateOf(text.replace(/\(.*/, ""));
    // The same line again is a queued run's, whose first lines could not be told from this one's last.
    const isAgain =
      this.habits.hasPassed && this.#timedLine === timedLine && (this.habits.longestPause ?? 0) <= 2 * SAME_BURST;
    this.holdsRerun ||= ms !== undefined && isAgain && !this.opened;
    if (ms !== undefined)
      [this.durationMs, this.#timedLine] = [Math.max(ms, isAgain ? 0 : (this.durationMs ?? 0)), timedLine];
    this.#lastLine = text;
    this.files.add(text);
  }
}

const isError = (sign: RoundSign | undefined): boolean => sign?.kind === "trouble" && sign.isError;
const isLike = (text: string, other: string): boolean => templateOf(text) === templateOf(other);
