// Whether a watcher's newest round is about the files as they are now.

import type { Round, RoundTimes } from "../../streams/rounds/open-round.ts";

/** A watcher that has not reacted this long after a change is taken to have ignored it. */
export const REACTION_MS = 3000;
export const MOST_FILES = 200;

/** A file that changed or, where the files cannot tell, a command that may have changed some. */
export interface Change {
  /** It happened between these times. */
  readonly from: number;
  readonly to: number;
  /** The model's edit or command, or anyone else. */
  readonly by: "edit" | "command" | "other";
  readonly path?: string | undefined;
  /** The file was deleted or renamed. */
  readonly isDeleted?: boolean;
  /** Neither git nor the model knows the file, so a program may be keeping its data there. */
  readonly mayBeData?: boolean;
  /** The watcher has had its time to react, and is doing nothing. */
  readonly isPassedOver?: boolean;
}

/** JavaScript, TypeScript or Python, but not a file of declarations, which servers generate. */
export const isSource = (path: string): boolean => /(?<!\.d)\.(?:[cm]?[jt]sx?|vue|svelte|py)$/i.test(path);

export type EndedRound = Round & RoundTimes & { readonly firstOutputAt: number; readonly endedAt: number };

/** When a run read its files. */
export interface Dates {
  /** Probably no sooner than this. */
  readonly beganAt: number;
  readonly surelyAfter: number;
}

export interface Freshness {
  /** Those that no round is sure to have seen, oldest first. */
  readonly changes: readonly Change[];
  readonly lastChange?: Change | undefined;
  /** Each action of the model's and each round's end calls for a look at the files. */
  readonly looksOwed: number;
  readonly looksMade: number;
  /** The last look could not read the files, so only the model's changes are known. */
  readonly isBlind?: boolean;
  /** At that look, for each deleted file that the watcher had let pass, a file that still imported it. */
  readonly importers?: ReadonlyMap<string | undefined, string> | undefined;
  /** The newest round that has been dated and, in a shared log, each watcher's newest run. */
  readonly dated?: Dates & {
    readonly round: EndedRound;
    readonly isModels: boolean;
    readonly runs: ReadonlyMap<string, Dates>;
  };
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

/** Until that look is made, a change may be unknown and the newest round undated. */
export const owesLook = ({ looksMade, looksOwed }: Freshness): boolean => looksMade < looksOwed;

/** The runs that must have read a change: those of the watchers that run for its file or, if that is unknown, the round. */
export function datesFor({ dated, watched }: Freshness, { path }: Change): Dates[] {
  const own = watched.get(path)?.flatMap((source) => dated?.runs.get(source) ?? []) ?? [];
  return own.length > 0 ? own : [dated ?? { beganAt: 0, surelyAfter: 0 }];
}

/** The watcher has had its time to react to the changes up to `upTo`. Those that its newest round probably saw are settled. */
export function afterRest(freshness: Freshness, upTo: number): Freshness {
  const { changes, dated, watched } = freshness;
  const unseen = changes.filter(
    (change) => change.to > upTo || datesFor(freshness, change).some(({ beganAt }) => beganAt < change.from),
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
  const at = change.path ? change.from : change.to;
  return freshness.dated !== undefined && datesFor(freshness, change).every(({ beganAt }) => beganAt >= at);
}

export const worksUnannounced = ({ round }: { round?: EndedRound }): boolean =>
  round !== undefined && [round, ...(round.runs?.values() ?? [])].some(({ announcedAt }) => announcedAt === undefined);
