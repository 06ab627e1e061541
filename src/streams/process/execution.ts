import type { Observable } from "rxjs";
import type { Absorb } from "../errors.ts";
import type { Screen } from "./screen.ts";

export type KillReason =
  | "killed by agent"
  | "killed by user"
  | "killed on match"
  | "killed by another session"
  | "timed out"
  | "log limit passed"
  | "log write failed";

export type Outcome =
  | { readonly kind: "exited"; readonly code: number }
  | { readonly kind: "killed"; readonly reason: KillReason; readonly detail?: string }
  | { readonly kind: "unknown"; readonly detail?: string }
  | { readonly kind: "disconnected"; readonly detail: string };

export type ExecutionEvent =
  /** The command's shell is over. `at` is given when that was a while ago. */
  | { readonly type: "exit"; readonly outcome: Outcome; readonly signal?: string; readonly at?: number }
  /** The log cannot be written. */
  | { readonly type: "fault"; readonly detail: string }
  /** Nothing can write to the log any more. Always the last event. */
  | { readonly type: "closed" };

export interface StopRequest {
  /** Sent first. SIGKILL follows after the grace. */
  readonly signal: NodeJS.Signals;
  readonly graceMs: number;
  /** Also reach processes that detached themselves on purpose. */
  readonly daemons: boolean;
  /** Absent when the command is over, and only what it left behind is being stopped. */
  readonly reason?: KillReason | undefined;
}

export interface StopReport {
  /** Whether anything was still there to stop. */
  readonly found: boolean;
  /** Both as `name (pid N)`. */
  readonly daemons: readonly string[];
  readonly survivors: readonly string[];
}

export const NOTHING_TO_STOP: StopReport = { found: false, daemons: [], survivors: [] };
export const STOPPED: StopReport = { found: true, daemons: [], survivors: [] };

export interface Input {
  readonly open: boolean;
  /** Bytes that the command has yet to take. */
  readonly backlog: number;
  write(text: string): void;
  end(): void;
}

/** A command that was launched, wherever and however it runs. */
export interface Execution {
  readonly pid: number | undefined;
  /** Replays to a late subscriber. */
  readonly events: Observable<ExecutionEvent>;
  readonly input?: Input | undefined;
  readonly screen?: Screen | undefined;
  /** The local processes that make up the command. None for a remote one. */
  pids(): Promise<number[]>;
  /** Whether processes outlive the command's shell. */
  hasLeftovers(): Promise<boolean>;
  signal(name: NodeJS.Signals): Promise<void>;
  stop(request: StopRequest): Promise<StopReport>;
  /** Lets go of everything. Called once, when nothing is left to supervise. */
  dispose(): void;
}

/** A program to start, and where its output goes. */
export interface Launch {
  readonly argv: readonly [string, ...string[]];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly nonce: string;
  readonly logFd: number;
  readonly absorb: Absorb;
}
