import type { Footprint } from "../../execution.ts";

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** Unknown on macOS. */
  readonly session: number | undefined;
  /** With `pid`, the identity of a process: a reused pid has another start. */
  readonly start: string;
  /** In milliseconds since 1970. macOS rounds it down to a second. */
  readonly startedAt?: number;
  readonly cpuSeconds: number;
  readonly isStopped: boolean;
  readonly isRunnable: boolean;
  /** It catches or ignores SIGTSTP. Unknown on macOS. */
  readonly handlesTstp?: boolean;
  readonly name: string;
}

export interface ListeningSocket {
  readonly pid: number;
  readonly fd: number;
  readonly port: number;
  isOpen(): Promise<boolean>;
}

/** How one Unix shows its processes. Zombies are left out everywhere. */
export interface Inspector {
  /** A process's CPU time leaves out that of the children which it has reaped. */
  readonly forgetsChildren?: boolean;
  /** Some processes do not show their tags, so a start time must tell whose they are. */
  readonly hidesTags?: boolean;
  /** Rejects where processes cannot be seen, as in a sandbox that refuses `ps`. */
  all(): Promise<ProcessInfo[]>;
  find(pid: number): Promise<ProcessInfo | undefined>;
  /** The processes that began after `pid`. Asked after every command, so `undefined` where that would be slow. */
  youngerThan(pid: number): Promise<ProcessInfo[] | undefined>;
  /** Joined by spaces. Empty for a process that has gone. */
  argumentsOf(pid: number): Promise<string>;
  /** Text that holds each `NAME=value`, as far as the system shows them. */
  environmentOf(pid: number): Promise<string>;
  /** Those of `procs` that carry the mark of the task with this nonce. */
  tagged(procs: readonly ProcessInfo[], nonce: string): Promise<ProcessInfo[]>;
  folderOf(pid: number): Promise<string | undefined>;
  /** Whether a process that has no child is waiting for its stdin. */
  readsInput(proc: ProcessInfo): Promise<boolean>;
  footprints(procs: readonly ProcessInfo[]): Promise<Footprint[]>;
  /** Those of `pids`, or of every process that can be looked into. */
  listeningSockets(pids?: readonly number[]): Promise<ListeningSocket[]>;
  openPorts(): Promise<number[]>;
}
