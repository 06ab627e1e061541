import { extname, resolve } from "node:path";
import type { Round } from "../../streams/rounds/open-round.ts";
import type { Doubt, NotReady, Outage, Unmet } from "./events.ts";
import type { Change, EndedRound } from "./freshness.ts";
import { isProbablySeen, isSource, owesLook } from "./freshness.ts";
import { becomesReady, mayReload, type TaskSpec } from "./spec.ts";
import type { TaskState } from "./state.ts";
import { hasEnded } from "./state.ts";

/** A server that is started like this is taken to reload, before it has been seen to. */
const RELOADER = /(?:^|[\s/:])(?:--?)?(?:watch\w*|reload|hot|nodemon|runserver|vite|dev)(?=$|[\s:=;])/;
/** An edit to such a file mends no build in silence. */
const PROSE = /\.(?:md|txt|rst|log)$/i;
const MOST_WORDS = 50;

/** Whether a task is ready and healthy, and a watcher's verdict. Nothing else works these out. */
interface Standing {
  /** What its start waits for has happened. */
  readonly isReady: boolean;
  /** It has `respawn`, and is between a run that failed and the next. */
  readonly crash: { readonly code: number } | undefined;
  /** Why nobody can tell when it is ready. */
  readonly readyUnknown: string | undefined;
  /** The port that a server was last found on. */
  readonly port: number | undefined;
  /** Why a server cannot be used, and whether that has lasted too long to wait for. */
  readonly notReady: NotReady | undefined;
  readonly isBlocked: boolean;
  readonly isPortClosed: boolean;
  readonly outage: Outage | undefined;
  /** It runs again when files change: it was started as a watcher, or is a server that does. */
  readonly reloads: boolean;
  /** The newest round of a task that reloads. */
  readonly round: EndedRound | undefined;
  /** That round is about the files as they were at the last look. Nobody looks for a task that has ended. */
  readonly isFresh: boolean;
  /** That round passed, and yet the server cannot be used. */
  readonly isOverturned: boolean;
  /** A file has changed since that round began, or may have. */
  readonly isOutdated: boolean;
  /** A round that may change the verdict is under way. */
  readonly isWorking: boolean;
  /** It is at work, or has yet to show what it makes of a change. */
  readonly isPending: boolean;
  /** The newest change that the round may not have seen. */
  readonly unseen: Change | undefined;
  /**
   * A change that the watcher should have run for, and has not: it came during a run, or to a file that it ran for
   * before or that its command names, or it deleted a file that `importer` still imports.
   */
  readonly missed: (Change & { readonly wasBusy: boolean; readonly importer: string | undefined }) | undefined;
  /** What its verdict may not cover, though that is too little to hold back a task that comes after it. */
  readonly doubt: Doubt | undefined;
  /** A page of a server that reloads, which failed for a change and has not been answered since. */
  readonly failingPage: string | undefined;
  /** An error that a running server has logged since its round. It says nothing about the build. */
  readonly loggedError: EndedRound | undefined;
  readonly hasPrintedSinceRound: boolean;
  /** Some round has passed, so it is not silent on success. */
  readonly hasPassed: boolean;
}

const isNamed = ({ command, cwd }: TaskSpec, path = ""): boolean =>
  command.split(/[\s"'=]+/, MOST_WORDS).some((word) => resolve(cwd, word) === path);

const isStillFailed = ({ server }: TaskSpec, { round, freshness }: TaskState): boolean =>
  server === true && round?.verdict === "failed" && freshness.changes.every(({ path = "" }) => PROSE.test(path));

function doubtOf(spec: TaskSpec, changes: readonly Change[], round: EndedRound | undefined): Doubt | undefined {
  // What was written during a run may be its output.
  const mayMatter = ({ path, mayBeData, by, from }: Change): boolean =>
    path !== undefined && !mayBeData && (by === "edit" || from > (round?.closedAt ?? round?.endedAt ?? 0));
  const { path, isDeleted = false } = changes.findLast(mayMatter) ?? {};
  if (path) return { kind: "no run", path, isDeleted };
  if (round?.isPartial) return { kind: "partial run" };
  return round?.verdict === "unclear" && !spec.server ? { kind: "no verdict" } : undefined;
}

export function standingOf(spec: TaskSpec, state: TaskState): Standing {
  const { ready, readyUnknown, isPortClosed = false, outage, chatter, openRound, freshness } = state;
  const { changes, dated, watched, importers } = freshness;
  const reloads = spec.watcher === true || freshness.reloads || (spec.server === true && RELOADER.test(spec.command));
  const unseen = changes.at(-1);
  const isChecked = !owesLook(freshness);
  // A server that serves is always printing. There only a change can mean work, a run that cut the last one short,
  // trouble that is not known already, or a round that says so.
  const isCutShort = state.round?.isInterrupted === true && !chatter;
  const isFailing = openRound?.isTroubled === true && (state.round?.verdict !== "failed" || unseen !== undefined);
  const isAtWork = reloads && openRound?.isAtWork === true;
  const isWorking =
    openRound !== undefined && (isCutShort || isFailing || isAtWork || !(ready && (spec.server || chatter)));
  // A server that says that it listens again is about to be found on its port.
  const isReopening =
    isPortClosed && (!outage || state.round !== state.outageRound) && state.round?.verdict === "passed";
  const isPending =
    mayReload(spec) &&
    state.phase === "running" &&
    (state.crash !== undefined ||
      !isChecked ||
      isWorking ||
      isReopening ||
      changes.some(({ isPassedOver }) => !isPassedOver));
  // Some tools answer a change with output that shows no sign of a run.
  const isChatterAnswer =
    chatter &&
    !chatter.hasErrors &&
    !isStillFailed(spec, state) &&
    (!state.round || (unseen && chatter.firstOutputAt >= unseen.from));
  const round = reloads ? (isChatterAnswer ? chatter : state.round) : undefined;
  const isCurrent = isChatterAnswer ? chatter.firstOutputAt >= (unseen?.from ?? 0) : unseen === undefined;
  const isOverturned = round?.verdict === "passed" && !isPending && (outage !== undefined || state.isBlocked === true);
  const closedAt = dated?.round.closedAt ?? dated?.round.endedAt ?? 0;
  const isLikeWatched = (path = ""): boolean =>
    watched.size === 0 ? !spec.server : [...watched.keys()].some((other = "") => extname(other) === extname(path));
  // A server may load code before it has begun to watch it.
  const startEndedAt = spec.server && dated?.round.number === 1 ? dated.round.endedAt : -1;
  const wasBusy = ({ from, mayBeData, path = "" }: Change): boolean =>
    !mayBeData && ((from <= closedAt && isLikeWatched(path)) || (from <= startEndedAt && isSource(path)));
  const isWatched = ({ path, mayBeData }: Change): boolean => watched.has(path) || (!mayBeData && isNamed(spec, path));
  const isMissed = (change: Change): boolean => wasBusy(change) || isWatched(change);
  const missed =
    reloads && !isPending && (changes.findLast(({ path }) => importers?.has(path)) ?? changes.findLast(isMissed));
  return {
    isReady: ready !== undefined,
    crash: state.phase === "running" ? state.crash : undefined,
    readyUnknown,
    port: ready?.port,
    notReady: state.notReady,
    isBlocked: state.isBlocked === true,
    isPortClosed,
    outage,
    reloads,
    round,
    isFresh: round !== undefined && isCurrent && isChecked && !isOverturned && !hasEnded(state),
    isOverturned,
    isOutdated: !isChecked || changes.some((change) => !isProbablySeen(freshness, change)),
    isWorking,
    isPending,
    unseen,
    missed: missed
      ? { ...missed, wasBusy: missed.from <= Math.max(closedAt, startEndedAt), importer: importers?.get(missed.path) }
      : undefined,
    doubt: reloads && !hasEnded(state) ? doubtOf(spec, isCurrent ? [] : changes, round) : undefined,
    failingPage: reloads ? (chatter ?? state.round)?.failingPages?.[0] : undefined,
    loggedError: chatter?.hasErrors ? chatter : undefined,
    hasPrintedSinceRound: openRound !== undefined || (chatter !== undefined && chatter !== round),
    hasPassed: state.hasPassed === true,
  };
}

/** Whether a task that comes after this one may start, never may, or must wait for it to do something. */
export function gateOf(spec: TaskSpec, state: TaskState): "open" | "shut" | Unmet["toDo"] {
  const standing = standingOf(spec, state);
  const { isReady, isPending, isPortClosed, isFresh, outage, round, missed, readyUnknown, failingPage } = standing;
  if (hasEnded(state)) {
    const { outcome } = state;
    if (outcome.kind === "exited" && outcome.hiddenCode) return "shut";
    return outcome.kind === "exited" && outcome.code === 0 && (isReady || !becomesReady(spec)) ? "open" : "shut";
  }
  if (state.phase === "waiting") return "start";
  if (!becomesReady(spec) || state.phase !== "running") return "end";
  if (state.isBlocked) return "shut";
  if (state.crash) return "restart";
  if (isPending) return isReady ? "give a verdict" : "be ready";
  if (outage || readyUnknown || missed || failingPage) return "shut";
  // A dev server may not compile a fix until it is asked for a page.
  const mayBeMended = spec.server && isReady && !isFresh && !round?.crashed && !isStillFailed(spec, state);
  if (round?.verdict === "failed" && !mayBeMended) return "shut";
  if (round?.stillFailing) return "shut";
  // A watcher that can say that it passed has not said so.
  if (round?.verdict === "unclear" && !spec.server && (state.hasPassed || round.lines.length > 0)) return "shut";
  return isReady && !isPortClosed ? "open" : "be ready";
}

/** Times, and the places of lines, differ from run to run while the failure stays the same. */
const failureOf = ({ text }: Round): string =>
  text.replace(
    /^\W*\d+ ?[:|]|\d+(?:[:,]\d+)+(?:\.\d+)?(?: [AP]M)?|[\d.]+ ?m?s\b|\b(?:line|duration_ms:?) [\d.]+/gm,
    "",
  );

export const isSameFailure = (round: Round, other: Round | undefined): boolean =>
  round.verdict === "failed" && other?.verdict === "failed" && failureOf(round) === failureOf(other);
