import type { Verdict } from "./evidence.ts";
import { MOST_NAMES } from "./names.ts";
import { LONG_QUIET, LONGEST_BUSY, type Patience } from "./patience.ts";
import type { Heard, Run } from "./run.ts";
import { isAnnouncement, type SignKind } from "./signs.ts";
import { type EndCause, type Outcome, Watcher } from "./watcher.ts";

/** How long the round waits for a watcher that has given no sign in it. */
const MOMENT = { silent: 0.5, unseen: 2, testing: 5 };
/** What runners print under a command's name as they start it, and as it ends. */
const LAUNCH = /^(?:[$>] \S|cache (?:bypass|miss)\b)/;
const EXIT = /^Done$| exited with code (?:0|SIGINT|SIGTERM|(\w+))$/;
const OWN_RESULTS = new Set<SignKind | undefined>([
  "built",
  "rebuilt",
  "done",
  "counts",
  "tested",
  "package",
  "listening",
  "failed",
]);

/** How a round went, over all the watchers in the log. */
export interface Result {
  readonly verdict: Verdict;
  /** The runs of this round that it rests on. The first is the one that gives the verdict. */
  readonly outcomes: readonly Outcome[];
  /** Failures of earlier rounds that still stand. */
  readonly standing: readonly Outcome[];
  /** The watchers that failed, and have not said since that they pass. */
  readonly doubtful: readonly string[];
  /** The commands that the first round waited for in vain. */
  readonly unheard?: readonly string[];
  /** In a log that several share, each watcher's newest run, of this round or an earlier one. */
  readonly newest?: readonly Outcome[];
}

/** Whether a name is surely a runner's, rather than a tag that a tool puts on some of its own lines, as `[nodemon]` is. */
function isRunners({ source = "", text, sign }: Heard, isNews: boolean): boolean {
  if (text === "" || /^\[\d+\]$/.test(source) || /^\[[a-z]+\] /.test(text)) return true;
  if (LAUNCH.test(text) || EXIT.exec(text)?.[1]) return true;
  return isNews && !source.startsWith("[") && (isAnnouncement(sign) || sign?.kind === "work");
}

/** The watchers that write to one log. It is read as one watcher's until two commands have shown their names. */
export class Watchers {
  readonly #whole: Watcher;
  readonly #byName = new Map<string, Watcher>();
  /** The names that are commands', each with whether it has failed since its last pass. */
  readonly #commands = new Map<string, boolean>();
  /** The runs that ended within the open round, while another watcher kept it open. */
  readonly #finished = new Map<Watcher, Outcome>();
  readonly #exited = new Set<string>();
  readonly #isServer: boolean;
  #hasRunner = false;
  /** No round with any sign in it has come to rest yet. */
  #isStarting = true;

  constructor(isServer: boolean) {
    this.#isServer = isServer;
    this.#whole = new Watcher(isServer);
  }

  get patience(): Patience {
    const active = this.#active();
    const all = this.#deciding().flatMap(({ patience }) => patience ?? []);
    for (const { run, last, habits } of active.length > 0 ? this.#commandWatchers() : []) {
      // A server that has crashed may never have shown that it says when it is up.
      const isRecovering = this.#isServer && last?.verdict === "failed" && run?.restarted;
      if (isRecovering && !run.evidence.closed && !run.evidence.troubled) all.push({ quiet: LONG_QUIET, busy: 0 });
      if (run && !run.evidence.isChatter) continue;
      // Some tools print nothing until they are done.
      const quiet = run && habits.tests ? MOMENT.testing : MOMENT.silent;
      all.push({ quiet, busy: habits.serves || last?.run.opened ? 0 : LONGEST_BUSY });
    }
    if (this.#hasRunner && this.#isStarting && (active.length > 0 || !this.#whole.habits.hasRun)) {
      // Not every runner names a command before that prints.
      all.push({ quiet: this.#unheard().length > 0 ? LONG_QUIET : MOMENT.unseen, busy: LONGEST_BUSY });
    }
    const most = (key: "quiet" | "busy"): number => Math.max(0, ...all.map((patience) => patience[key]));
    return { quiet: most("quiet"), busy: most("busy"), isLearning: all.some(({ isLearning }) => isLearning) };
  }

  /** Each command's watcher or, if the log is not shared, the only one. */
  get all(): Watcher[] {
    return this.#commands.size > 1 ? this.#commandWatchers() : [this.#whole];
  }

  get runs(): Run[] {
    return this.#deciding().flatMap(({ run }) => run ?? []);
  }

  get needsPort(): boolean {
    return this.#whole.needsPort;
  }

  get isTroubled(): boolean {
    return this.#whole.run?.evidence.troubled === true;
  }

  /** The open round is more than a server's first start or its chatter, so an open port does not show that all is well. */
  get isAtWork(): boolean {
    if (this.#commands.size > 1) return this.#active().length > 0 || this.#unheard().length > 0;
    const { habits, run } = this.#whole;
    return habits.hasRun && (run?.restarted === true || run?.evidence.closer === "request");
  }

  get hasSaidAll(): boolean {
    return this.#deciding().every(({ hasSaidAll }) => hasSaidAll);
  }

  begin(now: number): void {
    this.#whole.begin(now);
  }

  seePort(isOpen: boolean, now: number): void {
    this.#whole.run?.seePort(isOpen, now);
  }

  seeBusy(): void {
    for (const { run } of [this.#whole, ...this.#byName.values()]) if (run) run.worksOn = true;
  }

  /** Whether the line is the first of the next round. */
  endsBefore(line: Heard): boolean {
    const own = this.#byName.get(line.source ?? "");
    // A runner's commands start side by side, so one may be done before the next has said a word.
    if (line.source && !own && this.#byName.size > 0 && this.#isStarting) return false;
    const active = this.#active();
    if (active.length === 0 || !this.#commands.has(line.source ?? "")) {
      return active.every(({ hasSaidAll }) => hasSaidAll) && Boolean(this.#whole.run?.endsBefore(line));
    }
    if (!own?.run || !active.includes(own)) return false;
    return own.run.endsBefore(line) && active.every((watcher) => watcher === own || watcher.hasSaidAll);
  }

  /** Returns whether the line is news. */
  hear(heard: Heard, number: number): boolean {
    const name = heard.source ?? "";
    const own = this.#watcherOf(name);
    // A running server may say the same of its own children.
    const exit = name && own && !own.habits.serves && !own.run?.evidence.hasListened ? EXIT.exec(heard.text) : null;
    const line: Heard = exit?.[1] ? { ...heard, sign: { kind: "died" } } : heard;
    if (exit) this.#exited.add(name);
    const isNewsOfWhole = this.#whole.hear(line, number);
    if (!own) return isNewsOfWhole;
    const ended = own.run?.endsBefore(line) && own.finish("interrupted");
    if (ended && !ended.isChatter) this.#finished.set(own, ended);
    const isNews = own.hear(line, number);
    if (name && !this.#commands.has(name)) {
      const isSure = isRunners(line, isNews);
      this.#hasRunner ||= isSure;
      if (isSure || (isNews && OWN_RESULTS.has(line.sign?.kind))) this.#commands.set(name, false);
    }
    return this.#commands.size > 1 && this.#commands.has(name) ? isNews : isNewsOfWhole;
  }

  finish(cause: EndCause): Result {
    const unheard = this.#unheard();
    const whole = this.#whole.finish(cause) as Outcome;
    this.#isStarting &&= whole.isChatter || cause !== "quiet";
    const outcomes: Outcome[] = [];
    const strays: Outcome[] = [];
    const standing: Outcome[] = [];
    for (const [name, watcher] of this.#byName) {
      const hadVerdict = watcher.habits.hasPassed || this.#commands.get(name);
      const last = watcher.finish(cause);
      const outcome = last?.isChatter === false ? last : this.#finished.get(watcher);
      if (!this.#commands.has(name)) {
        if (outcome?.verdict === "failed") strays.push(outcome);
        this.#byName.delete(name);
        this.#exited.delete(name);
      } else if (!outcome) {
        if (watcher.last?.verdict === "failed") standing.push(watcher.last);
      } else if (outcome.verdict !== "unclear" || hadVerdict || isAtWork(outcome.run)) {
        outcomes.push(outcome);
        if (outcome.verdict !== "unclear") this.#commands.set(name, outcome.verdict === "failed");
      }
    }
    this.#finished.clear();
    const isShared = this.#commands.size > 1;
    if (!isShared || (outcomes.length === 0 && whole.isChatter)) {
      return { verdict: whole.verdict, outcomes: [whole], standing: [], doubtful: [] };
    }
    const failing = [...this.#commands].flatMap(([name, hasFailed]) => (hasFailed ? name : []));
    const newest = this.#commandWatchers().flatMap(({ last }) => last ?? []);
    return {
      ...together(outcomes.length > 0 ? [...outcomes, ...strays] : [whole], standing, failing),
      newest,
      unheard,
    };
  }

  #commandWatchers(): Watcher[] {
    return [...this.#commands.keys()].flatMap((name) => this.#byName.get(name) ?? []);
  }

  /** As the task starts, the commands that have shown their names and no sign of a run. */
  #unheard(): string[] {
    if (!this.#isStarting || this.#commands.size < 2) return [];
    return [...this.#commands.keys()].filter((name) => {
      const { run, last } = this.#byName.get(name) ?? {};
      return !last && run?.evidence.isChatter !== false && !this.#exited.has(name);
    });
  }

  /** In a shared log, the watchers that take part in the open round. */
  #active(): Watcher[] {
    return this.#commands.size > 1 ? this.#commandWatchers().filter(({ run }) => run && !run.evidence.isChatter) : [];
  }

  /** The watchers that the open round's verdict will rest on. */
  #deciding(): Watcher[] {
    const active = this.#active();
    return active.length > 0 ? active : [this.#whole];
  }

  #watcherOf(name: string): Watcher | undefined {
    // A log with no names needs no second reading.
    if (name === "" && this.#byName.size === 0) return undefined;
    if (!this.#byName.has(name) && this.#byName.size < MOST_NAMES) {
      const watcher = new Watcher(false);
      // A new name in a running server's log is one of its tags.
      watcher.habits.serves = watcher.habits.hasRun = Boolean(
        this.#whole.run?.evidence.isServerLog && this.#whole.habits.serves,
      );
      this.#byName.set(name, watcher);
    }
    return this.#byName.get(name);
  }
}

/** A command that has never given a verdict, and only says such things as "Starting worker", may never give one. */
const isAtWork = ({ evidence, lastSign }: Run): boolean =>
  evidence.troubled || evidence.testing || (lastSign !== "activity" && lastSign !== "idle");

const RANK: Readonly<Record<Verdict, number>> = { failed: 0, unclear: 1, passed: 2 };

function together(runs: readonly Outcome[], standing: readonly Outcome[], failing: readonly string[]): Result {
  const outcomes = runs.toSorted((a, b) => RANK[a.verdict] - RANK[b.verdict] || b.run.newsAt - a.run.newsAt);
  const worst = standing.length > 0 ? "failed" : (outcomes[0] as Outcome).verdict;
  const doubtful = worst === "passed" ? failing : [];
  return { verdict: doubtful.length > 0 ? "unclear" : worst, outcomes, standing, doubtful };
}
