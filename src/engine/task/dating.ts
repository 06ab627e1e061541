// Dates a round by when its work began, and learns from it which files set the watcher off.

import { basename, sep } from "node:path";
import type { RunTimes } from "../../streams/rounds/open-round.ts";
import {
  type Change,
  type Dates,
  datesFor,
  type EndedRound,
  type Freshness,
  isProbablySeen,
  MOST_FILES,
  owesLook,
  REACTION_MS,
} from "./freshness.ts";

/** Output may reach us this much after it was printed. */
const OUTPUT_LAG_MS = 200;
/** No tool has read its files this soon after the change that set it off. */
const START_UP_MS = 50;
/** A change that is older than this, and than three runs, did not set off a run that is ending now. */
const LONGEST_SILENCE_MS = 10_000;
const MOST_CHANGES = 32;

/** The time before which a run's work probably did not begin. */
function beginningOf(run: RunTimes, causes: readonly Change[], earliest: number, freshness: Freshness): number {
  const { announcedAt, firstOutputAt, closedAt = firstOutputAt, durationMs } = run;
  if (announcedAt !== undefined) return announcedAt;
  // It showed no start, so it may be as old as the first change that it can be the answer to.
  const oldest = firstOutputAt - Math.max(LONGEST_SILENCE_MS, 3 * freshness.longestRunMs);
  const cause = causes.find(({ to, isPassedOver }) => !isPassedOver && to > oldest) ?? causes.at(-1);
  const caused = Math.max(earliest, cause ? Math.min(cause.to, firstOutputAt) : 0);
  if (durationMs === undefined) {
    // A pass that comes much sooner than any before it was set off by an earlier save of the same file.
    const tooSoon = run.verdict === "passed" ? closedAt - 0.6 * (freshness.quickestPassMs ?? 0) : closedAt;
    return Math.min(caused + START_UP_MS, tooSoon);
  }
  // The time may be that of one step, such as the tests after a build, and a run is no younger than its output.
  const told = Math.min(closedAt - durationMs, run.holdsRerun ? closedAt : firstOutputAt);
  const latest = told + (durationMs % 1000 === 0 ? 500 : 100);
  return cause && latest < cause.from ? latest : Math.max(caused + START_UP_MS, told);
}

/** Which of `changes` came before a run showed itself, which of those no run had seen, and so which may have set it off. */
function causesOf(
  run: RunTimes,
  changes: readonly Change[],
  freshness: Freshness,
): Record<"earlier" | "unanswered" | "causes", Change[]> {
  const earlier = changes.filter(({ from }) => from <= (run.announcedAt ?? run.firstOutputAt));
  const unanswered = earlier.filter((change) => !isProbablySeen(freshness, change));
  return { earlier, unanswered, causes: unanswered.length > 0 ? unanswered : earlier };
}

/** `earliest` is when the run before it closed. */
function datesOf(run: RunTimes, causes: readonly Change[], earliest: number, freshness: Freshness): Dates {
  return {
    beganAt: beginningOf(run, causes, earliest, freshness),
    surelyAfter: Math.max(earliest, (run.announcedAt ?? 0) - OUTPUT_LAG_MS),
  };
}

/** Each watcher of a shared log is dated by its own lines and its own files. */
function runsDated(freshness: Freshness, round: EndedRound, startedAt: number): Map<string, Dates> {
  const { changes, dated, watched } = freshness;
  const entries = [...(round.runs ?? [])].map(([source, run]): [string, Dates] => {
    const [before, known] = [dated?.round.runs?.get(source), dated?.runs.get(source)];
    if (known && before?.firstOutputAt === run.firstOutputAt && before.closedAt === run.closedAt)
      return [source, known];
    const own = changes.filter(({ path }) => !watched.get(path)?.length || watched.get(path)?.includes(source));
    const causes = round.number > 1 ? causesOf(run, own, freshness).causes : [];
    return [source, datesOf(run, causes, before?.closedAt ?? before?.firstOutputAt ?? startedAt, freshness)];
  });
  return new Map(entries);
}

/** With more files than that, there is no telling which of them the watcher ran for. */
function pathsIfAtMost(changes: readonly Change[], most = 0): string[] {
  const paths = [...new Set(changes.map(({ path }) => path))];
  return paths.length <= most ? paths.filter((path) => path !== undefined) : [];
}

/** The files that a round said it restarts for. Packages may have files of one name, and a runner names each by its folder. */
function namedBy({ restartedFor = [], sources = [] }: EndedRound, changes: readonly Change[]): string[] | undefined {
  const named = changes.filter(({ path = "" }) => restartedFor.includes(basename(path)));
  if (named.length === 0) return undefined;
  const paths = pathsIfAtMost(named, restartedFor.length);
  if (paths.length > 0) return paths;
  const words = sources.flatMap((source) => source.split(/[^\w.-]+/)).filter(Boolean);
  const likeness = ({ path = "" }: Change): number => path.split(sep).filter((part) => words.includes(part)).length;
  const most = Math.max(...named.map(likeness));
  return pathsIfAtMost(
    named.filter((change) => likeness(change) === most),
    restartedFor.length,
  );
}

/** The watchers of a shared log that ran for a file. One whose own file has changed too may have run for that. */
function sourcesFor(path: string, { sources = [] }: EndedRound, { changes, watched }: Freshness): readonly string[] {
  const known = watched.get(path) ?? [];
  const explained = changes.flatMap((change) => watched.get(change.path) ?? []);
  const found = sources.filter((source) => known.includes(source) || !explained.includes(source));
  return found.length > 0 ? found : known;
}

function withRoundDated(freshness: Freshness, round: EndedRound, startedAt: number, isServer: boolean): Freshness {
  const { changes, dated: last, watched, longestRunMs, quickestPassMs } = freshness;
  const { earlier, unanswered, causes } = causesOf(round, changes, freshness);
  const earliest = last?.round.closedAt ?? last?.round.endedAt ?? startedAt;
  const dates = datesOf(round, round.number > 1 ? causes : [], earliest, freshness);
  const recent = causes.filter(({ isPassedOver }) => !isPassedOver);
  // More output with no new start is more of the same run.
  const isSame = unanswered.length === 0 && round.announcedAt === undefined && !freshness.isBlind;
  const cause = recent.findLast((change) => !change.mayBeData && unanswered.includes(change));
  const isModels = isSame
    ? last?.isModels === true
    : cause !== undefined &&
      cause.by !== "other" &&
      (cause.path !== undefined ||
        cause.to + REACTION_MS + 3 * longestRunMs >= (round.announcedAt ?? round.firstOutputAt));
  // A dev server also compiles when it is asked for a page, and that shows nothing of what it watches.
  const isTelling = last && (round.isRestart || !isServer);
  // If no change came before a restart, a later change to the same file has hidden the one that did.
  const suspects =
    recent.length === 0 && round.isRestart ? changes.filter((change) => !earlier.includes(change)) : recent;
  const paths = namedBy(round, changes) ?? (isTelling ? pathsIfAtMost(suspects, 1) : []);
  const runMs = (round.closedAt ?? round.endedAt) - dates.beganAt;
  const isTimedPass = round.verdict === "passed" && recent.length > 0 && last !== undefined;
  const next: Freshness = {
    ...freshness,
    dated: { ...dates, round, isModels, runs: runsDated(freshness, round, startedAt) },
    watched: new Map([
      ...[...watched].slice(-MOST_FILES),
      ...paths.map((path) => [path, sourcesFor(path, round, freshness)] as const),
    ]),
    reloads: freshness.reloads || (last !== undefined && recent.length > 0),
    longestRunMs: Math.max(longestRunMs, Math.min(runMs, 10 * LONGEST_SILENCE_MS)),
    quickestPassMs: isTimedPass ? Math.min(runMs, quickestPassMs ?? runMs) : quickestPassMs,
  };
  const doubtful = changes.flatMap((change) => {
    const runs = datesFor(next, change);
    if (runs.every(({ surelyAfter }) => surelyAfter >= change.to)) return [];
    // A watcher that has just run gets its time to run again.
    const hasRun = runs.some((run) => !datesFor(freshness, change).includes(run));
    return hasRun ? { ...change, isPassedOver: false } : change;
  });
  return { ...next, changes: doubtful };
}

/** After a look at the files. A round is dated only then, since the change that set it off may have been unknown. */
export function afterLook(
  freshness: Freshness,
  found: readonly Change[],
  looksMade: number,
  { round, startedAt, ready }: { round?: EndedRound; startedAt: number; ready?: { port?: number | undefined } },
): Freshness {
  // A newer change to a file tells all that one which was passed over did. A command under way is found at each look.
  const kept = freshness.changes.filter(
    ({ path, from, isPassedOver }) =>
      !found.some((change) => change.path === path && (isPassedOver || change.from === from)),
  );
  const all = [...kept, ...found].sort((a, b) => a.to - b.to);
  const changes = all.length > MOST_CHANGES ? all.toSpliced(MOST_CHANGES / 2, all.length - MOST_CHANGES) : all;
  const next =
    found.length > 0 ? { ...freshness, looksMade, changes, lastChange: changes.at(-1) } : { ...freshness, looksMade };
  const isUndated = round && round !== freshness.dated?.round && !owesLook(next);
  return isUndated ? withRoundDated(next, round, startedAt, ready?.port !== undefined) : next;
}
