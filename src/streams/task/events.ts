import type { Execution, ExecutionEvent, KillReason } from "../process/execution.ts";
import type { Matches } from "./matches.ts";

/** How a task appears in its session's list. A foreground command has none until it is promoted. */
export interface Listing {
  readonly name?: string | undefined;
  readonly startedBy: "model" | "user";
}

/** A command that has been started. */
export interface Launched {
  readonly execution: Execution;
  /** The provider's label, for a command that runs elsewhere. */
  readonly location?: string | undefined;
  /** For a detached task. */
  readonly poolId?: string | undefined;
}

/** One request to stop. It is compared by identity, so that a request can take back only its own reason. */
export interface Kill {
  readonly reason: KillReason;
  readonly detail?: string | undefined;
}

/** `missed`: nothing was there to stop. `failed`: the command could not be reached. */
export type StopResult = "stopped" | "survived" | "missed" | "failed";

/** All that can happen to a task. `at` is the time. */
export type TaskEvent =
  | { readonly type: "launched"; readonly launched: Launched; readonly at: number }
  | { readonly type: "listed"; readonly id: string; readonly listing: Listing; readonly limitSeconds?: number }
  | { readonly type: "inspected"; readonly ports?: readonly number[]; readonly isSuspended?: boolean }
  | { readonly type: "matched"; readonly matches: Matches }
  | { readonly type: "stopRequested"; readonly kill: Kill; readonly at: number }
  | {
      readonly type: "stopFinished";
      readonly kill: Kill;
      readonly result: StopResult;
      readonly failure?: string;
      readonly at: number;
    }
  /** The last output is in the log, and leftover processes have been looked for. */
  | { readonly type: "drained"; readonly hasLeftovers: boolean }
  | { readonly type: "leftoversGone" }
  /** The session has ended, and no longer looks after the task. */
  | { readonly type: "abandoned" }
  | (ExecutionEvent & { readonly at: number });
