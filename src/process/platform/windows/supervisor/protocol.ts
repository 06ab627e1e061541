// Pi and a supervisor exchange lines of JSON over the supervisor's stdin and stdout.

import type { RollState } from "../../../../streams/log/log-roller.ts";
import type { Program } from "../../../command.ts";
import type { ExecutionEvent } from "../../../execution.ts";
import type { CommandState } from "../command-state.ts";

export const READY = "ready";

export interface Job extends Program {
  readonly cwd: string;
  readonly hasInput: boolean;
  /** The shell is a Git Bash that will name its session on stderr. */
  readonly announcesSession: boolean;
  readonly isForeground: boolean;
  readonly isService: boolean;
  readonly logPath: string;
  readonly logLimitBytes: number;
  /** Written to the log with the exit code, unless another run may follow. */
  readonly exitMarker: string | undefined;
  readonly rollState?: RollState | undefined;
  readonly detach?: { readonly folder: string; readonly timeoutSeconds: number | undefined } | undefined;
}

/** Bytes travel as base64. */
export type Order =
  | { readonly type: "run"; readonly job: Job }
  | { readonly type: "input"; readonly bytes: string }
  | { readonly type: "endInput" }
  | { readonly type: "release" };

export type SupervisorReport =
  /** The first one says that the command has started. */
  | { readonly type: "state"; readonly state: CommandState }
  | { readonly type: "notStarted"; readonly cause: string }
  | { readonly type: "inputTaken"; readonly isOpen: boolean }
  | { readonly type: "unlogged"; readonly bytes: string }
  | Exclude<ExecutionEvent, { type: "unlogged" }>;

/** Each line names the command that it is about. */
export type Line<Message> = Message & { readonly nonce: string };
