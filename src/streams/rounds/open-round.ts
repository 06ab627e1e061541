import { Subject } from "rxjs";
import { briefDigest, type DigestLine } from "../digest/digest.ts";
import type { Shown } from "../digest/excerpt.ts";
import { foldText } from "../digest/fold.ts";
import { COUNT_BYTES, withErrorCount } from "../digest/tally.ts";
import { ErrorStarts } from "../records/error-starts.ts";
import type { Line } from "../shapes.ts";
import { oneLine } from "../text/clean.ts";
import { firstBytes, lastBytes } from "../text/clip.ts";
import type { Verdict } from "./evidence.ts";
import { LONGEST_NOISE } from "./patience.ts";
import type { Heard, Run } from "./run.ts";
import { stillFailingIn, unprintedTrouble } from "./unprinted-trouble.ts";
import type { EndCause } from "./watcher.ts";
import type { Result, Watchers } from "./watchers.ts";

/** One run of a watcher's work. */
export interface Round {
  /** From 1. Chatter is counted too. */
  readonly number: number;
  readonly verdict: Verdict;
  /** Raw byte offset of the round's first output. */
  readonly start: number;
  /** Raw byte offset just past its last output. */
  readonly end: number;
  /** The closing line that gives the verdict, if there is one. */
  readonly summary?: string;
  /** If it passed, the summary, if any. If it shows trouble, the digest of this round. Otherwise its last lines. */
  readonly text: string;
  /** If it shows trouble, the lines of that digest, numbered from the round's first. Otherwise none. */
  readonly lines: readonly DigestLine[];
  /** It shows no sign of a start, a close or trouble, as a server's request log. Its verdict is `unclear`. */
  readonly chatter: boolean;
  /** Set on chatter in which a running server logged an error. `text` is then its digest. */
  readonly hasErrors?: true;
  /** Set on a passed round of a test runner that ran fewer files than it has. */
  readonly isPartial?: true;
  /** Set on a passed first round of several commands: those that have given no result. */
  readonly unheard?: readonly string[];
  /** Set on a round that is `unclear` only because these files or commands failed earlier, and have not passed since. */
  readonly stillFailing?: readonly string[];
  /** Set on a failed round in which a server died or did not come up, as against one that still serves. */
  readonly crashed?: true;
}

/** When work was done, in the scheduler's time. */
interface Times {
  /** When its last sign of a change or a start arrived. Absent if none came before the work was done. */
  readonly announcedAt?: number;
  /** When its closing line arrived, or a silent server's port opened. */
  readonly closedAt?: number;
  /** How long the tool says that the whole run took. */
  readonly durationMs?: number;
  /** Its first output may be an earlier run's. */
  readonly holdsRerun?: true;
}

export interface RunTimes extends Times {
  readonly verdict: Verdict;
  readonly firstOutputAt: number;
}

/** When a round's work was done, and by what. */
export interface RoundTimes extends Times {
  /** It is a start of the whole program, rather than a build. */
  readonly isRestart?: true;
  /** It said that a change set it off. */
  readonly isForChange?: true;
  /** The names, without their folders, of the files that it said it restarts for. */
  readonly restartedFor?: readonly string[];
  /** The next run began before it had a verdict. */
  readonly isInterrupted?: true;
  /** The pages that failed for a change, in this round or an earlier one, and have not been answered since. */
  readonly failingPages?: readonly string[];
  /** The watchers that took part, in a log that several share. */
  readonly sources?: readonly string[];
  /** In such a log, each watcher's newest run, of this round or an earlier one. */
  readonly runs?: ReadonlyMap<string, RunTimes>;
}

export interface RoundEnd extends RoundTimes {
  readonly round: Round;
  /** Where the newest errors start that a running server logged in it. */
  readonly errorStarts?: readonly number[];
}

const LAST_LINES = 10;

function timesOfRuns(runs: readonly Run[], quietMs: number): Times {
  const most = (values: (number | undefined)[], scale: number): number | undefined =>
    values.some((value) => value !== undefined)
      ? Math.round(scale * Math.max(...values.map((it) => it ?? 0)))
      : undefined;
  const announced = runs.map((run) => run.announcedAt);
  const times = {
    announcedAt: announced.includes(undefined) ? undefined : most(announced, quietMs),
    closedAt: most(
      runs.map((run) => run.closedAt),
      quietMs,
    ),
    durationMs: most(
      runs.map((run) => run.durationMs),
      1,
    ),
    holdsRerun: runs.some((run) => run.holdsRerun) || undefined,
  };
  return Object.fromEntries(Object.entries(times).filter(([, value]) => value !== undefined));
}

function timesOf({ outcomes, newest }: Result, quietMs: number): RoundTimes {
  const runs = outcomes.map(({ run }) => run);
  const files = runs.flatMap(({ restartedFor }) => restartedFor ?? []);
  const byName = newest?.map(({ run, verdict }): [string, RunTimes] => [
    run.source ?? "",
    { ...timesOfRuns([run], quietMs), verdict, firstOutputAt: Math.round(run.beganAt * quietMs) },
  ]);
  return {
    ...timesOfRuns(runs, quietMs),
    ...(files.length > 0 && { restartedFor: files }),
    ...(runs.some(({ restarted, evidence }) => restarted || evidence.closer === "listening") && { isRestart: true }),
    ...(runs.some(({ namedChange }) => namedChange) && { isForChange: true }),
    ...(byName && { sources: runs.flatMap(({ source }) => source ?? []), runs: new Map(byName) }),
  };
}

/** Gathers one round's lines, in bounded memory. Times are in units of `quietMs`. */
export class OpenRound {
  readonly start: number;
  readonly #number: number;
  readonly #maxBytes: number;
  readonly #quietMs: number;
  readonly #watchers: Watchers;
  readonly #lines = new Subject<Line>();
  readonly #lastLines: string[] = [];
  readonly #errors = new ErrorStarts();
  #digest: Shown = { text: "", lines: [] };
  #end: number;
  #lineCount = 0;
  #midLine = false;
  #heardAt: number;
  /** Since when output has come with no pause and no news. */
  #noisySince: number;

  constructor(
    { number, start }: Pick<Round, "number" | "start">,
    watchers: Watchers,
    { maxBytes, quietMs }: { readonly maxBytes: number; readonly quietMs: number },
    now: number,
  ) {
    this.#number = number;
    this.start = this.#end = start;
    this.#maxBytes = Math.floor(maxBytes);
    this.#quietMs = quietMs;
    this.#watchers = watchers;
    this.#heardAt = this.#noisySince = now;
    watchers.begin(now);
    this.#lines
      .pipe(briefDigest({ maxBytes: maxBytes > 10 * COUNT_BYTES ? maxBytes - COUNT_BYTES : maxBytes }))
      .subscribe(({ text, lines, errors }) => {
        this.#digest = { text: withErrorCount(text, errors, maxBytes), lines };
      });
  }

  /** Whether the round has said all that it will, and only the output that goes on keeps it open. */
  isOverdue(now: number): boolean {
    const noise = now - this.#noisySince;
    if (noise < LONGEST_NOISE || !this.#watchers.hasSaidAll) return false;
    return noise >= this.#watchers.patience.quiet && !this.#pausedUntil(now);
  }

  hear(now: number): void {
    if (this.#pausedUntil(now)) this.#noisySince = now;
    this.#heardAt = now;
  }

  /** Whether `line` is the first of the next round. */
  endsBefore(line: Heard): boolean {
    // A page's load can close a round that has no output.
    const hasContent = this.#end > this.start || this.#watchers.runs.some(({ evidence }) => evidence.closed);
    return hasContent && this.#watchers.endsBefore(line);
  }

  /** `line` is what is new in the log. `heard` also has the start of the line, if that was read early. */
  add(line: Line, heard: Heard): void {
    if (this.#watchers.hear(heard, this.#lineCount + 1)) this.#noisySince = heard.at;
    if (!line.partial) this.#lineCount++;
    if (!line.partial) this.#errors.add({ text: heard.whole, start: line.start });
    this.#end = line.end;
    this.#lines.next(line.partial ? { ...line, partial: false, unterminated: true } : line);
    if (!/\S/.test(heard.whole)) return;
    if (this.#midLine) this.#lastLines.pop();
    this.#midLine = line.partial;
    if (this.#lastLines.push(heard.whole) > LAST_LINES) this.#lastLines.shift();
  }

  finish(cause: EndCause): RoundEnd {
    const result = this.#watchers.finish(cause);
    const { verdict, outcomes, standing, unheard = [] } = result;
    const stillFailing = verdict === "unclear" ? stillFailingIn(result) : [];
    const decisive = [...outcomes, ...standing].find((outcome) => outcome.verdict === verdict);
    const summary = verdict === "unclear" || decisive?.summary === undefined ? undefined : oneLine(decisive.summary);
    const chatter = outcomes.every(({ isChatter }) => isChatter);
    const round: Round = {
      number: this.#number,
      verdict,
      start: this.start,
      end: this.#end,
      ...(summary !== undefined && { summary }),
      ...this.#shown(result, summary ?? ""),
      chatter,
      ...(chatter && outcomes.some(({ run }) => run.evidence.hasErrors) && { hasErrors: true }),
      ...(verdict === "passed" && outcomes.some(({ isPartial }) => isPartial) && { isPartial: true }),
      ...(verdict === "passed" && unheard.length > 0 && { unheard }),
      ...(stillFailing.length > 0 && { stillFailing }),
      ...([...outcomes, ...standing].some(({ crashed }) => crashed) && { crashed: true }),
    };
    // A failed build is no entry of a log, and tests print errors on purpose.
    const isLog = outcomes.some(
      ({ crashed, run: { evidence } }) =>
        crashed || evidence.hasErrors || (verdict !== "failed" && !evidence.hasTested),
    );
    const errorStarts = isLog ? this.#errors.finish() : [];
    const failingPages = this.#watchers.all.flatMap((watcher) => watcher.failingPages);
    return {
      round,
      ...(failingPages.length > 0 && { failingPages }),
      ...timesOf(result, this.#quietMs),
      ...(cause === "interrupted" && verdict === "unclear" && { isInterrupted: true }),
      ...(errorStarts.length > 0 && { errorStarts }),
    };
  }

  #pausedUntil(now: number): boolean {
    return now - this.#heardAt > this.#watchers.patience.quiet;
  }

  #shown(result: Result, summary: string): Shown {
    const within = (text: string, bytes = this.#maxBytes): string =>
      firstBytes(text, Math.min(bytes, Buffer.byteLength(text)));
    if (result.verdict === "passed") return { text: within(summary), lines: [] };
    const earlier = unprintedTrouble(result);
    const isTroubled = result.outcomes.some(({ run: { evidence } }) => evidence.troubled || evidence.hasErrors);
    if (isTroubled) this.#lines.complete();
    // Earlier trouble gets half the room if there is new trouble too.
    const before = within(earlier.text, Math.floor(this.#maxBytes / (isTroubled ? 2 : 1)));
    const room = Math.max(0, this.#maxBytes - (before ? Buffer.byteLength(before) + 1 : 0));
    const own = isTroubled ? within(this.#digest.text, room) : lastBytes(foldText(this.#lastLines.join("\n")), room);
    return { text: [own, before].filter(Boolean).join("\n"), lines: [...this.#digest.lines, ...earlier.lines] };
  }
}
