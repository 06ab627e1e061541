import type { KillReason, Outcome } from "../../process/execution.ts";
import type { Matches } from "../reading/matches.ts";
import type { Idling, Kill, Launched, Listing, Met, NotReady, Outage, Unmet, Usage } from "./events.ts";
import type { EndedRound, Freshness } from "./freshness.ts";

/** What holds in every phase. */
export interface Common {
  readonly id: string;
  readonly listing?: Listing;
  /** When the command started or, until then, when it was asked for. */
  readonly startedAt: number;
  readonly limitSeconds?: number | undefined;
  readonly needs?: Met["needs"];
  readonly doubts?: Met["doubts"];
  readonly ports: readonly number[];
  /** For `respawn`: the newest run, once that is not the first. */
  readonly rerun?: { readonly restarts: number; readonly logOffset: number; readonly at: number };
  /** The latest restarts, oldest first, each with the code of the crash before it. A stored task has none. */
  readonly respawns?: readonly (NonNullable<TaskState["rerun"]> & { readonly code: number })[];
  /** The last run has failed, and the next has yet to begin. */
  readonly crash?: { readonly code: number } | undefined;
  readonly hasGivenUp?: boolean;
  /** How many rounds the earlier runs had. */
  readonly earlierRounds?: number | undefined;
  readonly usage?: Usage | undefined;
  /** `bash_send` did that, so the system is not to blame for it. */
  readonly wasSentSigkill?: boolean;
  /** The raw offsets of the newest errors that it logged as a running server. */
  readonly errorStarts?: readonly number[];
  /** How many lines its watches have matched, and the newest of them. */
  readonly matched?: { readonly count: number; readonly newest: Matches };
  /** Set once a service is ready. A server's has the port that it was last found on. */
  readonly ready?: { readonly port?: number | undefined };
  readonly readyUnknown?: string;
  /** Those that were open just before a server began, as far as they matter and could be seen. */
  readonly portsInUse?: readonly number[];
  /** Why a server cannot be used, for as long as that is so. A deleted folder can come after `ready`. */
  readonly notReady?: NotReady | undefined;
  readonly isBlocked?: boolean;
  /** A server's port has closed. It is an `outage` only if it stays closed. */
  readonly isPortClosed?: boolean;
  readonly outage?: Outage | undefined;
  /** The newest round when the outage was last confirmed. */
  readonly outageRound?: EndedRound | undefined;
  /** A watcher's newest round that has ended, the newest chatter since, and the one under way. */
  readonly round?: EndedRound;
  readonly chatter?: EndedRound | undefined;
  readonly openRound?:
    | { readonly start: number; readonly firstOutputAt: number; readonly isTroubled?: true; readonly isAtWork?: true }
    | undefined;
  readonly idling?: Idling | undefined;
  readonly hasPassed?: boolean;
  readonly freshness: Freshness;
  /** Why a task that comes after others has not started yet. */
  readonly waitsFor?: readonly Unmet[];

  readonly stopsUnderWay: number;
  /** Something may still write to the log. */
  readonly isLogOpen: boolean;
  /** Its log could not be written while it was in the foreground, and has nothing that it printed from then on. */
  readonly isUnlogged?: true;
  readonly isAbandoned?: true;
}

/** The first reason to stop. */
export interface Stop {
  readonly kill: Kill;
  /** Why the last attempt did not reach the command. */
  readonly failure?: string | undefined;
}

export type Phase =
  /** The command has not been started. While `isLaunching`, that can no longer be called off. */
  | { readonly phase: "waiting"; readonly isLaunching: boolean }
  | { readonly phase: "running"; readonly launched: Launched; readonly isSuspended: boolean }
  | { readonly phase: "stopping"; readonly launched: Launched; readonly stop: Stop }
  /** The shell is over, and its last output is on the way. */
  | {
      readonly phase: "draining";
      readonly launched: Launched;
      readonly stop?: Stop | undefined;
      readonly exit: Outcome;
      readonly endedAt: number;
    }
  | {
      readonly phase: "ended";
      /** Absent if the command never ran. */
      readonly launched?: Launched;
      readonly outcome: Outcome;
      readonly endedAt: number;
      readonly hasLeftovers: boolean;
      /** Why what the command left running was killed, if its log or its memory was the cause. */
      readonly leftoversKilledFor?: KillReason;
    };

export type TaskState = Common & Phase;
export type Ended = Extract<TaskState, { phase: "ended" }>;

/** The state as the model and the person know it. A task that is stopping or draining still reads as running. */
export type Status = { readonly kind: "waiting" } | { readonly kind: "running" } | Outcome;

export const statusOf = (state: TaskState): Status =>
  state.phase === "ended" ? state.outcome : { kind: state.phase === "waiting" ? "waiting" : "running" };

export const hasEnded = (state: TaskState): state is Ended => state.phase === "ended";

/** The command's shell is over, or never will run. */
export const hasExited = ({ phase }: TaskState): boolean => phase === "draining" || phase === "ended";

/** It has neither exited nor been asked to stop. */
export const isWaitingOrRunning = ({ phase }: TaskState): boolean => phase === "waiting" || phase === "running";

export const hasLeftovers = (state: TaskState): boolean => hasEnded(state) && state.hasLeftovers;

export const isDisconnected = (state: TaskState): boolean => statusOf(state).kind === "disconnected";

export const isSuspended = (state: TaskState): boolean => state.phase === "running" && state.isSuspended;

/** Something may still be there to kill. */
export const isAlive = (state: TaskState): boolean => !hasEnded(state) || state.hasLeftovers || isDisconnected(state);

/** Nothing is left to look after: no process, and no writer of the log. */
export const isOver = (state: TaskState): boolean => state.isAbandoned ?? !(isAlive(state) || state.isLogOpen);

export const launchedOf = (state: TaskState): Launched | undefined =>
  state.phase === "waiting" ? undefined : state.launched;

export const stopOf = (state: TaskState): Stop | undefined => ("stop" in state ? state.stop : undefined);

/** Why the task is being killed, or was. */
export function killReasonOf(state: TaskState): KillReason | undefined {
  const status = statusOf(state);
  return status.kind === "killed" ? status.reason : stopOf(state)?.kill.reason;
}

export const isAboutLog = (reason: KillReason): boolean =>
  reason === "log limit passed" || reason === "log write failed";

/** A kill for a deadline or a limit. No caller is there to repeat it, so the engine retries one that fails. */
export const isLimit = (reason: KillReason): boolean =>
  reason === "timed out" || reason === "memory limit passed" || isAboutLog(reason);

const NEVER_RAN: readonly KillReason[] = ["dependency failed", "start failed"];
const ON_REQUEST: readonly KillReason[] = ["killed by agent", "killed by user", "killed by another session"];

export function hasFailed(status: Status): boolean {
  if (status.kind === "killed") return isLimit(status.reason) || NEVER_RAN.includes(status.reason);
  return status.kind === "exited" ? (status.hiddenCode ?? status.code) !== 0 : status.kind === "unknown";
}

/** The model, the person or another session asked for the kill, so its matches and progress are no longer told. */
export const wasKilledOnRequest = (state: TaskState): boolean =>
  ON_REQUEST.some((reason) => reason === killReasonOf(state));

/** When the newest run began, and where in the log. Only a task with `respawn` has more than one. */
export const runOf = ({ rerun, startedAt }: TaskState): { readonly logOffset: number; readonly at: number } =>
  rerun ?? { logOffset: 0, at: startedAt };
