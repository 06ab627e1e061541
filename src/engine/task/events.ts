import type { Execution, ExecutionEvent, Footprint, KillReason } from "../../process/execution.ts";
import type { DigestLine } from "../../streams/index.ts";
import type { RoundEvent } from "../../streams/rounds/events.ts";
import type { Matches } from "../reading/matches.ts";
import type { Change, Freshness } from "./freshness.ts";

/** How a task appears in its session's list. A foreground command has none until it is promoted. */
export interface Listing {
  readonly name?: string | undefined;
  readonly startedBy: "model" | "user";
  readonly sessionId: string;
  /** The folder that its session works in. */
  readonly project: string;
  /** It is known only from its files, and no engine of this process looks after it. */
  readonly stored?: Stored | undefined;
}

/** What the files say of a task, besides its state. */
interface Stored {
  /** It is detached, or its session is open in a Pi. */
  readonly isCurrent: boolean;
  readonly listedAt: number;
  readonly graceMs: number;
  /** It is only someone else's log file, with no command behind it. */
  readonly isFile?: true;
}

/** A command that has been started. */
export interface Launched {
  readonly execution: Execution;
  /** The provider's label, for a command that runs elsewhere. */
  readonly location?: string | undefined;
  /** For a detached task. */
  readonly poolId?: string | undefined;
  /** What it was given in `PORT`. */
  readonly assignedPort?: number | undefined;
}

/** One request to stop. It is compared by identity, so that a request can take back only its own reason. */
export interface Kill {
  readonly reason: KillReason;
  readonly detail?: string | undefined;
}

/** A server that is running, but not listening. */
export interface Outage {
  /** The port that it had. Absent if it never listened. */
  readonly port?: number | undefined;
  /** A digest of what it printed since it was healthy. */
  readonly output: string;
  readonly lines: readonly DigestLine[];
}

/** What listens on a port in a task's place. `unseen` is another user's process, or one on a system that hides it. */
export type Holder =
  | {
      readonly kind: "task";
      readonly id: string;
      readonly name: string | undefined;
      readonly folder: string;
      readonly isInThisSession: boolean;
    }
  | { readonly kind: "process"; readonly pid: number; readonly command: string; readonly folder: string | undefined }
  | { readonly kind: "unseen" };

/** Why a server that is running cannot be used. */
export type NotReady =
  | { readonly kind: "port-closed"; readonly port: number }
  | { readonly kind: "port-taken"; readonly port: number; readonly holder: Holder }
  /** The port is open, but its `ready` URL does not answer, or answers with an error. */
  | { readonly kind: "no-answer"; readonly port: number }
  | { readonly kind: "status"; readonly port: number; readonly status: number }
  /** The port is open, but the process that served it has died. */
  | { readonly kind: "worker-gone"; readonly port: number }
  /** It does nothing but read the stdin that we hold open. */
  | { readonly kind: "reads-stdin" }
  | { readonly kind: "folder-deleted"; readonly folder: string };

/** A task that another is waiting for, and what it has yet to do. */
export interface Unmet {
  readonly name: string;
  readonly toDo: "start" | "restart" | "end" | "be ready" | "give a verdict";
}

/** What a task's processes used together at the time `at`. */
export interface Usage {
  /** Of one core. */
  readonly cpuPercent: number;
  readonly memoryBytes: number;
  readonly processes: number;
  /** By memory. */
  readonly largest: Footprint;
  readonly at: number;
}

/** Why an idle command will not end by itself. */
export type Idling = "listens" | "watches" | "has tested";

/** `missed`: nothing was there to stop. `failed`: the command could not be reached. */
export type StopResult = "stopped" | "survived" | "missed" | "failed";

/** All that can happen to a task. `at` is the time. */
/** A watcher has not run since a file changed, has run only some of its tests, or has not said how its run went. */
export type Doubt =
  | { readonly kind: "no run"; readonly path: string; readonly isDeleted: boolean }
  | { readonly kind: "partial run" | "no verdict" };

/** How a task's dependencies stood as it started. */
export interface Met {
  /** The named services that it started after, directly or through jobs such as a migration. */
  readonly needs: readonly string[];
  /** By the name that each has in `after`. */
  readonly doubts: readonly (Doubt & { readonly name: string })[];
}

export type TaskEvent =
  | ({ readonly type: "dependenciesMet" } & Met)
  | { readonly type: "dependenciesUnmet"; readonly unmet: readonly Unmet[] }
  | { readonly type: "launching" }
  | { readonly type: "launchFailed"; readonly detail: string; readonly at: number }
  | { readonly type: "launched"; readonly launched: Launched; readonly at: number }
  | { readonly type: "listed"; readonly id: string; readonly listing: Listing; readonly limitSeconds?: number }
  | { readonly type: "inspected"; readonly ports?: readonly number[]; readonly isSuspended?: boolean }
  | { readonly type: "measured"; readonly usage: Usage | undefined }
  | { readonly type: "sentSigkill" }
  /** A run of a task with `respawn` has failed, and another is to follow. */
  | { readonly type: "crashed"; readonly code: number }
  | { readonly type: "respawned"; readonly restarts: number; readonly logOffset: number; readonly at: number }
  | { readonly type: "gaveUp" }
  /** What its start waits for has happened. `port` is the one that a server was found on, and `line` has its text. */
  | { readonly type: "ready"; readonly port?: number | undefined; readonly line?: string | undefined }
  /** Its start's regex ran too long, so nobody can tell when it is ready. */
  | { readonly type: "readyUnknown"; readonly cause: string }
  | { readonly type: "round"; readonly event: Exclude<RoundEvent, { kind: "requestFailed" }>; readonly at: number }
  | { readonly type: "mayHaveChanged" }
  /** The files have been looked at. `looksOwed` is the task's count as the look began. */
  | {
      readonly type: "looked";
      readonly changes: readonly Change[];
      readonly looksOwed: number;
      readonly isBlind: boolean;
      readonly importers: Freshness["importers"];
    }
  /** A watcher has had its time to react to the changes up to `upTo`, and is doing nothing. */
  | { readonly type: "rested"; readonly upTo: number }
  /** A server that never listened has stopped showing a failure. */
  | { readonly type: "recovered" }
  | { readonly type: "idling"; readonly why: Idling | undefined }
  | { readonly type: "portsInUse"; readonly ports: readonly number[] }
  /** `isBlocked`: the cause has lasted so long that it is unlikely to pass by itself. */
  | { readonly type: "notReady"; readonly cause: NotReady; readonly isBlocked: boolean }
  | { readonly type: "causeGone"; readonly cause: NotReady }
  | { readonly type: "portClosed" }
  | { readonly type: "outage"; readonly outage: Outage }
  | { readonly type: "matched"; readonly matches: Matches }
  | { readonly type: "stopRequested"; readonly kill: Kill; readonly at: number }
  | {
      readonly type: "stopFinished";
      readonly kill: Kill;
      readonly result: StopResult;
      readonly failure?: string;
      readonly at: number;
    }
  /** Another program is stopping it, or has done so. */
  | { readonly type: "stoppedFromOutside"; readonly kill: Kill; readonly at: number }
  /** The last output is in the log, and leftover processes have been looked for. */
  | { readonly type: "drained"; readonly hasLeftovers: boolean }
  | { readonly type: "leftoversGone" }
  /** The session has ended, and no longer looks after the task. */
  | { readonly type: "abandoned" }
  | (ExecutionEvent & { readonly at: number });
