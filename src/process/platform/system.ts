// What differs between operating systems. The executions are written against this, and each system has a folder here.

import type { Writable } from "node:stream";
import type { Observable } from "rxjs";
import type { LogError } from "../../streams/errors.ts";
import type { Program } from "../command.ts";
import type { ExecutionEvent, KillReason, Processes, StopReport } from "../execution.ts";
import type { PtySpawn } from "../providers.ts";
import type { OpenPty } from "../terminals/pty.ts";
import type { EndRecord, LaunchRequest, LocalPlan, SystemFacts } from "./platform.ts";

/** A request whose plan has become a program to start. */
export interface Launch extends Omit<LaunchRequest, "plan">, Program {
  readonly logError: LogError;
}

/** What the stop sequence acts on. */
export interface StopTarget {
  /** Resolves to false if nothing was there to signal. */
  send(signal: NodeJS.Signals): Promise<boolean>;
  endsWithin(ms: number): Promise<boolean>;
}

export interface TreeRoot {
  /** The first process, which is usually the wrapper. */
  readonly pid: number;
  readonly nonce: string;
  /** Whether the process that has that pid now, and began at `start`, is still the first one. */
  isSame(start: string): boolean;
  /** Pi has followed the command since it began, so its pid cannot have been reused unnoticed. */
  isWatched(): boolean;
  /** When a detached command ended, if that was recorded at the time. */
  endedAt?(): Promise<number | undefined>;
}

/** Every process that one command started. */
export interface ProcessTree extends Processes {
  hasProcesses(): Promise<boolean>;
  /** Its processes now and those that they start later. `report` names the daemons among them, and what is left. */
  stopTarget(options: { daemons: boolean }): Promise<StopTarget & { report(): StopReport }>;
}

/** A command's place with the guard, which will kill it if Pi dies. */
export interface Registration {
  /** Stops it a little after `ms` from now, even while Pi is suspended. */
  enforceDeadline(ms: number): void;
  cancelDeadline(): void;
  /** Emits when the guard begins to stop the command at its deadline. */
  readonly expired: Observable<unknown>;
  release(): void;
}

/** Where a detached task's end is kept. The first writer wins. */
export interface EndRecords {
  /** The end as `sessionId` should hear it. Outside every session, as in `pi-bg`, the id is empty. */
  read(folder: string, sessionId: string): Promise<EndRecord | undefined>;
  writeCode(folder: string, code: number | "unknown"): Promise<void>;
  writeKill(folder: string, reason: KillReason, sessionId: string): Promise<void>;
}

/** What runs a local command and writes its log. The command starts only at `run`. */
export interface Wrapper {
  readonly pid: number;
  readonly stdin: Writable | undefined;
  /** Replays, and completes once the wrapper is gone. A wrapper that is killed reports that as the exit. */
  readonly events: Observable<ExecutionEvent>;
  hasExited(): boolean;
  /** It was started ahead of time, and may have died since, so a start that fails is worth another try. */
  readonly wasKeptReady?: boolean;
  /** Resolves once the command can be signalled, and rejects if it could not be started. */
  run(): Promise<void>;
  /** Ends a wrapper whose start has failed. */
  abandon(): void;
}

export interface System extends SystemFacts {
  /** How to make the plan's shell run its script. */
  shellProgram(plan: LocalPlan, request: LaunchRequest): Program;
  /** For a command with no terminal, detached or not. */
  startWrapper(launch: Launch): Promise<Wrapper>;
  /** A provider's program gets a wrapper too, where only that can kill its children when Pi dies. */
  readonly wrapsProviders?: boolean;
  /** How to get terminals from node-pty's `spawn`, where they are not Unix's. */
  ptyOver?(spawn: PtySpawn): OpenPty;
  /** The program to put in a terminal. It may report the exit itself, under `EXIT_OSC`, as `token;…:code`. */
  terminalProgram(launch: Launch, token: string): Program;
  /** The program, kept from inheriting what Pi has open for other tasks. */
  isolated(argv: Program["argv"]): Program["argv"];

  /** How often `identify` can be afforded. */
  readonly livenessTicks: Observable<unknown>;
  tree(root: TreeRoot): ProcessTree;
  guard(pid: number, launch: Launch): Registration;
  readonly endRecords: EndRecords;
}
