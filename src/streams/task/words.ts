import type { StopReport } from "../process/execution.ts";
import { signalName } from "../process/execution.ts";
import { oneLine } from "../text/clean.ts";
import type { PoolEntry } from "./pool.ts";
import type { TaskState, TaskStatus } from "./status.ts";
import type { Task } from "./task.ts";

/** The state words, which read the same everywhere. */
export function stateWords(state: TaskState): string {
  switch (state.kind) {
    case "exited":
      return `exited (code ${state.code})`;
    case "killed":
      return `killed (${state.reason})`;
    case "unknown":
      return "exit unknown";
    default:
      return state.kind;
  }
}

/** The state words, then whatever else a reader needs in order not to misread them. */
export function statusWords({ state, leftovers, kill }: TaskStatus, runtimeMs?: number): string {
  const runtime =
    runtimeMs === undefined ? "" : ` ${state.kind === "running" ? "for" : "after"} ${duration(runtimeMs)}`;
  const remarks = [
    state.kind === "exited" && state.code > 128 && signalName(state.code - 128),
    state.kind === "disconnected" && "may still be running",
    "detail" in state && state.detail && oneLine(state.detail),
    state.kind === "exited" && kill && `what it left running was killed (${kill.reason})`,
    leftovers && "left processes running",
  ];
  return [stateWords(state) + runtime, ...remarks.filter(Boolean)].join(", ");
}

export function duration(ms: number): string {
  const seconds = Math.floor(Math.max(0, ms) / 1000);
  const padded = (value: number): string => String(value % 60).padStart(2, "0");
  if (seconds < 10) return `${Math.floor(Math.max(0, ms) / 100) / 10}s`;
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m${padded(seconds)}s` : `${Math.floor(minutes / 60)}h${padded(minutes)}m`;
}

export const plural = (count: number, noun: string, nouns = `${noun}s`): string =>
  `${count} ${count === 1 ? noun : nouns}`;

export const portWords = (ports: readonly number[]): string =>
  `listening on ${ports.length === 1 ? "port" : "ports"} ${ports.join(", ")}`;

export interface Labelled {
  readonly id: string;
  readonly name?: string | undefined;
  readonly location?: string | undefined;
}

/** `bg-3 (web) [SSH host:/srv]` */
export const label = ({ id, name, location }: Labelled): string =>
  id + (name ? ` (${name})` : "") + (location ? ` [${oneLine(location, 80)}]` : "");

/** `id | state | runtime | command` */
export function taskLine(task: Task): string {
  const { ports } = task.status;
  const state = [statusWords(task.status), ports.length > 0 && portWords(ports), task.poolId && "detached"];
  return [label(task), state.filter(Boolean).join(", "), duration(task.runtimeMs), oneLine(task.spec.command)].join(
    " | ",
  );
}

export function poolLine({ record, state, runtimeMs }: PoolEntry): string {
  const id = label({ id: record.poolId, name: record.spec.name });
  return [id, stateWords(state), duration(runtimeMs), oneLine(record.spec.command)].join(" | ");
}

/** What a kill did. `wasAlive` is whether the command itself was there to stop. */
export function killWords(task: Task, wasAlive: boolean, { found, daemons, survivors }: StopReport): string {
  const state = statusWords(task.status);
  const also = daemons.length > 0 ? ` This included detached processes: ${oneLine(daemons.join(", "), 500)}.` : "";
  if (survivors.length > 0) {
    return `${label(task)}: ${state}. These processes survived SIGKILL: ${oneLine(survivors.join(", "), 500)}.`;
  }
  if (!found) return `${label(task)} already finished: ${state}.`;
  if (!wasAlive) return `${label(task)}: ${state}; stopped the processes it left running.${also}`;
  return `${label(task)} stopped after ${duration(task.runtimeMs)}: ${state}.${also}`;
}
