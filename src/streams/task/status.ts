import type { KillReason, Outcome } from "../process/execution.ts";

export type TaskState = { readonly kind: "running" } | Outcome;
type Killed = Extract<Outcome, { kind: "killed" }>;

export type StatusEvent =
  | { readonly type: "limited"; readonly seconds: number }
  | { readonly type: "matched"; readonly count: number }
  | { readonly type: "listening"; readonly ports: readonly number[] }
  | { readonly type: "stopping"; readonly kill: Killed }
  /** The kill did not reach the command. */
  | { readonly type: "spared" }
  /** The shell is over, and its last output is on the way. */
  | { readonly type: "exiting" }
  | { readonly type: "ended"; readonly outcome: Outcome; readonly leftovers: boolean; readonly at: number }
  /** No process is left. */
  | { readonly type: "vacated" }
  /** No writer is left. */
  | { readonly type: "released" };

export interface TaskStatus {
  readonly state: TaskState;
  readonly exiting: boolean;
  readonly leftovers: boolean;
  readonly writable: boolean;
  readonly matches: number;
  readonly ports: readonly number[];
  readonly limitSeconds?: number;
  readonly endedAt?: number;
  /** The first reason to stop. */
  readonly kill?: Killed | undefined;
}

export const STARTED: TaskStatus = {
  state: { kind: "running" },
  exiting: false,
  leftovers: false,
  writable: true,
  matches: 0,
  ports: [],
};

const isAboutLog = (reason: KillReason): boolean => reason === "log limit passed" || reason === "log write failed";

/** A command that has exited keeps its code, unless its log was cut short. */
const acceptsKill = ({ kill, exiting, state }: TaskStatus, { reason }: Killed): boolean =>
  !kill && (!exiting || state.kind === "disconnected" || isAboutLog(reason));

export function fold(status: TaskStatus, event: StatusEvent): TaskStatus {
  switch (event.type) {
    case "limited":
      return { ...status, limitSeconds: event.seconds };
    case "matched":
      return { ...status, matches: status.matches + event.count };
    case "listening":
      return isAlive(status) ? { ...status, ports: event.ports } : status;
    case "stopping":
      return acceptsKill(status, event.kill) ? { ...status, kill: event.kill } : status;
    case "spared":
      return status.kill && isAboutLog(status.kill.reason) ? status : { ...status, kill: undefined };
    case "exiting":
      return { ...status, exiting: true };
    case "ended": {
      // A kill outranks the code it causes. A detached task's own record outranks our memory.
      const state = event.outcome.kind === "killed" ? event.outcome : (status.kill ?? event.outcome);
      const ports = event.leftovers ? status.ports : [];
      return { ...status, state, ports, leftovers: event.leftovers, endedAt: event.at };
    }
    case "vacated":
      return { ...status, leftovers: false, ports: [] };
    case "released":
      return { ...status, writable: false };
  }
}

export const isRunning = ({ state }: TaskStatus): boolean => state.kind === "running";

/** Something may still be there to kill. */
export const isAlive = (status: TaskStatus): boolean =>
  isRunning(status) || status.leftovers || status.state.kind === "disconnected";

export function hasFailed(state: TaskState): boolean {
  if (state.kind === "killed") return state.reason === "timed out" || isAboutLog(state.reason);
  return state.kind === "exited" ? state.code !== 0 : state.kind === "unknown";
}
