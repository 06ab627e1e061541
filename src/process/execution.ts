import { constants } from "node:os";
import type { Observable } from "rxjs";
import type { Screen } from "./screen.ts";

export type LimitReason = "timed out" | "log limit passed" | "log write failed";

export type KillReason =
  | LimitReason
  | "memory limit passed"
  | "killed by agent"
  | "killed by user"
  | "killed on match"
  | "killed by another session"
  | "dependency failed"
  | "start failed"
  | "session ended";

export type Outcome =
  /** `hiddenCode`: the code is 0, but an earlier command of its last pipeline failed with this one. */
  | { readonly kind: "exited"; readonly code: number; readonly hiddenCode?: number }
  | { readonly kind: "killed"; readonly reason: KillReason; readonly detail?: string }
  | { readonly kind: "unknown"; readonly detail?: string }
  | { readonly kind: "disconnected"; readonly detail: string };

/** Death by a signal reads as 128 plus its number, as in a shell. */
export function exitOf(code: number | null, signal: NodeJS.Signals | null): ExitEvent {
  if (signal) return { type: "exit", outcome: { kind: "exited", code: 128 + constants.signals[signal] }, signal };
  return { type: "exit", outcome: code === null ? { kind: "unknown" } : { kind: "exited", code } };
}

export const signalName = (number: number): NodeJS.Signals | undefined =>
  Object.entries(constants.signals).find(([, value]) => value === number)?.[0] as NodeJS.Signals | undefined;

export const CANNOT_FORK = "cannot fork: too many processes (see ulimit -u), or too little memory";

/** The `code` of an error which says that no command can be started here, whatever it is. */
export const LAUNCHER_ERROR = "ERR_LAUNCHER";

export const notStarted = (cause: string): Error => new Error(`The command could not be started: ${cause}.`);

export type ExecutionEvent =
  /** The command's shell is over. `at` is given when that was a while ago. */
  | { readonly type: "exit"; readonly outcome: Outcome; readonly signal?: string; readonly at?: number }
  /** The wrapper or the guard met a limit by itself. Comes before the exit that it causes. */
  | { readonly type: "limit"; readonly reason: LimitReason; readonly detail?: string }
  /** A foreground command's output after its log could no longer be written. The command runs on. */
  | { readonly type: "unlogged"; readonly bytes: Uint8Array }
  /** Nothing can write to the log any more. Always the last event. */
  | { readonly type: "closed" };

export type ExitEvent = Extract<ExecutionEvent, { type: "exit" }>;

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

/** A TCP socket that one of a command's processes listens on. */
export interface Listener {
  readonly port: number;
  readonly pid: number;
  /** It belongs to a debugger, as far as the process's arguments or environment tell. */
  readonly isDebugger: boolean;
  /** Whether this very socket still listens. It never connects, and is cheap enough to ask every second. */
  isOpen(): Promise<boolean>;
  /** Whether more than one of the processes that had the socket still have it. As cheap as `isOpen`. */
  isShared?(): Promise<boolean>;
  /** Where its process works, if that can be seen. */
  folder(): Promise<string | undefined>;
}

/** What a command's processes are doing. Our wrappers and relays are left out. */
export interface Activity {
  /** Of the live processes and, on Linux, the children that they have reaped. */
  readonly cpuSeconds: number;
  /** All are stopped, as by SIGSTOP or SIGTSTP. */
  readonly isSuspended: boolean;
  /** `isRunnable`: it has a CPU or waits for one, as far as the system tells. `startedAt`: in milliseconds since 1970. */
  readonly processes: readonly { pid: number; name: string; isRunnable?: boolean; startedAt?: number }[];
}

/** What one process takes of the machine. */
export interface Footprint {
  readonly pid: number;
  readonly name: string;
  readonly memoryBytes: number;
  /** Of one core, where the system keeps a recent average. */
  readonly cpuPercent?: number | undefined;
}

/** What can be seen of a command's processes, and done to them. */
export interface Processes {
  /** In port order, one a port. Empty for a remote command. Rejects where sockets cannot be seen. */
  listeners(): Promise<Listener[]>;
  /** Its system has no signal that suspends, so there is no need to look. */
  readonly isNeverSuspended?: boolean | undefined;
  /** `undefined` where processes cannot be seen. */
  activity(): Promise<Activity | undefined>;
  /** Whether each process that is not waiting for a child is reading its stdin, as far as that can be seen. */
  readsInput?(): Promise<boolean>;
  /** Without our wrappers and relays. Absent or empty where processes cannot be seen, or not cheaply. */
  footprints?(): Promise<Footprint[]>;
  /** Whether processes outlive the command's shell. With `daemons`, also those that detached themselves on purpose. */
  hasLeftovers(options: { daemons: boolean }): Promise<boolean>;
  /** Throws for a signal that its system lacks, so that a caller can refuse before it changes anything. */
  checkSignal?(name: NodeJS.Signals): void;
  signal(name: NodeJS.Signals): Promise<void>;
}

/** A command that was launched, wherever and however it runs. */
export interface Execution extends Processes {
  readonly pid: number | undefined;
  /** Replays to a late subscriber. */
  readonly events: Observable<ExecutionEvent>;
  readonly input?: Input | undefined;
  readonly screen?: Screen | undefined;
  /** Has something outside Pi stop the command a little after `ms` from now, in case Pi is suspended by then. */
  enforceDeadline(ms: number): void;
  stop(request: StopRequest): Promise<StopReport>;
  /** Lets go of everything. Called once, when nothing is left to supervise. */
  dispose(): void;
}
