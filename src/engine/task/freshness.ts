// Whether a watcher's newest round is about the files as they are now. A round is dated by when its work began.

import { basename } from "node:path";
import type { Round, RoundTimes } from "../../streams/rounds/open-round.ts";

/** A watcher that has not reacted this long after a change is taken to have ignored it. */
export const REACTION_MS = 3000;
/** Output may reach us this much after it was printed. */
const OUTPUT_LAG_MS = 200;
/** No tool has read its files this soon after the change that set it off. */
const START_UP_MS = 50;
/** A change that is older than this, and than three runs, did not set off a run that is ending now. */
const LONGEST_SILENCE_MS = 10_000;
const MOST_CHANGES = 32;
const MOST_FILES = 200;

/** A file that changed or, where the files cannot tell, a command that may have changed some. */
export interface Change {
  /** It happened between these times. */
  readonly from: number;
  readonly to: number;
  /** The model's edit or command, or anyone else. */
  readonly by: "edit" | "command" | "other";
  readonly path?: string | undefined;
  /** Neither git nor the model knows the file, so a program may be keeping its data there. */
  readonly mayBeData?: boolean;
  /** The watcher has had its time to react, and is doing nothing. */
  readonly isPassedOver?: boolean;
}

export type EndedRound = Round & RoundTimes & { readonly firstOutputAt: number; readonly endedAt: number };

export interface Freshness {
  /** Those that no round is sure to have seen, oldest first. */
  readonly changes: readonly Change[];
  readonly lastChange?: Change | undefined;
  /** Each action of the model's and each round's end calls for a look at the files. */
  readonly looksOwed: number;
  readonly looksMade: number;
  /** The last look could not read the files, so only the model's changes are known. */
  readonly isBlind?: boolean;
  /** The newest round that has been dated. It probably read its files no sooner than `beganAt`. */
  readonly dated?: { readonly round: EndedRound; readonly beganAt: number; readonly isModels: boolean };
  /** What the watcher has shown of itself: the files that set it off (each with the watchers that ran, in a shared log), those that do not, and how long it takes. */
  readonly watched: ReadonlyMap<string | undefined, readonly string[]>;
  readonly unwatched: readonly string[];
  readonly reloads: boolean;
  readonly longestRunMs: number;
  readonly quickestPassMs?: number | undefined;
}

export const NO_CHANGES: Freshness = {
  changes: [],
  looksOwed: 0,
  looksMade: 0,
  watched: new Map(),
  unwatched: [],
  reloads: false,
  longestRunMs: 0,
};

/** The time before which a round's work probably did not begin. */
function beginningOf(round: EndedRound, causes: readonly Change[], earliest: number, freshness: Freshness): number {
  const { announcedAt, firstOutputAt, closedAt = firstOutputAt, durationMs } = round;
  if (announcedAt !== undefined) return announcedAt;
  // It showed no start, so it may be as old as the first change that it can be the answer to.
  const oldest = firstOutputAt - Math.max(LONGEST_SILENCE_MS, 3 * freshness.longestRunMs);
  const cause =
    round.number > 1 && (causes.find(({ to, isPassedOver }) => !isPassedOver && to > oldest) ?? causes.at(-1));
  const caused = Math.max(earliest, cause ? Math.min(cause.to, firstOutputAt) : 0);
  if (durationMs === undefined) {
    // A pass that comes much sooner than any before it was set off by an earlier save of the same file.
    const tooSoon = round.verdict === "passed" ? closedAt - 0.6 * (freshness.quickestPassMs ?? 0) : closedAt;
    return Math.min(caused + START_UP_MS, tooSoon);
  }
  const told = closedAt - durationMs;
  const latest = told + (durationMs % 1000 === 0 ? 500 : 100);
  return cause && latest < cause.from ? latest : Math.max(caused + START_UP_MS, told);
}

/** With more files than that, there is no telling which of them the watcher ran for. */
function pathsIfAtMost(changes: readonly Change[], most = 0): string[] {
  const paths = [...new Set(changes.map(({ path }) => path))];
  return paths.length <= most ? paths.filter((path) => path !== undefined) : [];
}

function withRoundDated(freshness: Freshness, round: EndedRound, startedAt: number, isServer: boolean): Freshness {
  const { changes, dated: last, watched, longestRunMs, quickestPassMs } = freshness;
  const earlier = changes.filter(({ from }) => from <= (round.announcedAt ?? round.firstOutputAt));
  const unanswered = earlier.filter((change) => !isProbablySeen(freshness, change));
  const causes = unanswered.length > 0 ? unanswered : earlier;
  const earliest = last?.round.closedAt ?? last?.round.endedAt ?? startedAt;
  const beganAt = beginningOf(round, causes, earliest, freshness);
  const surely = Math.max(earliest, (round.announcedAt ?? 0) - OUTPUT_LAG_MS);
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
  const named = changes.filter(({ path = "" }) => round.restartedFor?.includes(basename(path)));
  const paths =
    named.length > 0 ? pathsIfAtMost(named, round.restartedFor?.length) : isTelling ? pathsIfAtMost(suspects, 1) : [];
  const runMs = (round.closedAt ?? round.endedAt) - beganAt;
  const isTimedPass = round.verdict === "passed" && recent.length > 0 && last !== undefined;
  return {
    ...freshness,
    changes: changes.flatMap((change) =>
      isAnothers(freshness, round, change) ? change : change.to > surely ? { ...change, isPassedOver: false } : [],
    ),
    dated: { round, beganAt, isModels },
    watched: new Map([
      ...[...watched].slice(-MOST_FILES),
      ...paths.map((path) => [path, round.sources ?? []] as const),
    ]),
    reloads: freshness.reloads || (last !== undefined && recent.length > 0),
    longestRunMs: Math.max(longestRunMs, Math.min(runMs, 10 * LONGEST_SILENCE_MS)),
    quickestPassMs: isTimedPass ? Math.min(runMs, quickestPassMs ?? runMs) : quickestPassMs,
  };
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
  const isUndated = round && round !== freshness.dated?.round && looksMade === freshness.looksOwed;
  return isUndated ? withRoundDated(next, round, startedAt, ready?.port !== undefined) : next;
}

/** The watcher has had its time to react to the changes up to `upTo`. Those that its newest round probably saw are settled. */
export function afterRest(freshness: Freshness, upTo: number): Freshness {
  const { changes, dated, watched } = freshness;
  const unseen = changes.filter(
    (change) => change.to > upTo || change.from > (dated?.beganAt ?? 0) || isAnothers(freshness, dated?.round, change),
  );
  const isData = ({ mayBeData, path = "", from, to }: Change): boolean =>
    mayBeData === true && to <= upTo && from > (dated?.round.endedAt ?? 0) && !watched.has(path);
  return {
    ...freshness,
    changes: unseen
      .filter((change) => !isData(change))
      .map((change) => (change.to > upTo ? change : { ...change, isPassedOver: true })),
    unwatched: [...freshness.unwatched.slice(-MOST_FILES), ...unseen.filter(isData).flatMap(({ path }) => path ?? [])],
  };
}

/** The newest round began after the change, though too soon after it to be sure that it has read it. */
export function isProbablySeen(freshness: Freshness, change: Change): boolean {
  const { dated } = freshness;
  return (
    dated !== undefined &&
    dated.beganAt >= (change.path ? change.from : change.to) &&
    !isAnothers(freshness, dated.round, change)
  );
}

/** In a log that several watchers share, the one that runs for this file took no part in the round. */
function isAnothers({ watched }: Freshness, round: EndedRound | undefined, { path }: Change): boolean {
  const sources = watched.get(path) ?? [];
  return (
    sources.length > 0 && round?.sources !== undefined && !sources.some((source) => round.sources?.includes(source))
  );
}

export const worksUnannounced = ({ round }: { round?: EndedRound }): boolean =>
  round !== undefined && round.announcedAt === undefined;
