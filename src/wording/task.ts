import {
  hasEnded,
  hasLeftovers,
  isSuspended,
  type KillResult,
  killReasonOf,
  type PoolEntry,
  type Status,
  signalName,
  statusOf,
  type Task,
  type TaskState,
  wasKilledOnRequest,
} from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";

/** The state words, which read the same everywhere. */
export function statusWords(status: Status): string {
  switch (status.kind) {
    case "exited":
      return `exited (code ${status.code})`;
    case "killed":
      return `killed (${status.reason})`;
    case "unknown":
      return "exit unknown";
    default:
      return status.kind;
  }
}

/** The state words, then whatever else a reader needs in order not to misread them. */
export function stateWords(state: TaskState, runtimeMs?: number): string {
  const status = statusOf(state);
  const runtime =
    runtimeMs === undefined || (hasEnded(state) && killReasonOf(state) === "dependency failed")
      ? ""
      : ` ${hasEnded(state) ? "after" : "for"} ${duration(runtimeMs)}`;
  const leftoversKilledFor = hasEnded(state) && status.kind === "exited" && state.leftoversKilledFor;
  const remarks = [
    status.kind === "exited" && status.code > 128 && signalName(status.code - 128),
    status.kind === "disconnected" && "may still be running",
    "detail" in status && status.detail && oneLine(status.detail, 400),
    isSuspended(state) && "suspended (signal CONT resumes it)",
    leftoversKilledFor && `what it left running was killed (${leftoversKilledFor})`,
    hasLeftovers(state) && "left processes running",
  ];
  return [statusWords(status) + runtime, ...remarks.filter(Boolean)].join(", ");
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
export function taskLine(task: Task, watch?: string): string {
  const { ports, round, chatter, openRound, outage } = task.state;
  const isRunning = task.status.kind === "running";
  const since = openRound || (chatter?.number ?? 0) > (round?.number ?? 0) ? " (it has printed more since)" : "";
  const state = [
    stateWords(task.state) +
      (task.status.kind === "waiting" ? ` for ${oneLine(task.spec.after?.join(", ") ?? "")}` : ""),
    ports.length > 0 && portWords(ports),
    isRunning && outage && "not listening",
    isRunning && round && `round ${round.number} ${round.verdict}${since}`,
    isRunning && watch,
    task.poolId && "detached",
  ];
  return [label(task), state.filter(Boolean).join(", "), duration(task.runtimeMs), oneLine(task.spec.command)].join(
    " | ",
  );
}

export function poolLine({ record, status, runtimeMs }: PoolEntry): string {
  const id = label({ id: record.poolId, name: record.spec.name });
  return [id, statusWords(status), duration(runtimeMs), oneLine(record.spec.command)].join(" | ");
}

/** What a kill did. */
export function killWords(task: Task, result: KillResult): string {
  if ("error" in result) {
    const cause = oneLine(result.error, 400);
    return `${label(task)} could not be stopped and reads ${statusWords(task.status)}: ${cause}. Try again later.`;
  }
  const { found, daemons, survivors } = result.report;
  const state = stateWords(task.state);
  const also = daemons.length > 0 ? ` This included detached processes: ${oneLine(daemons.join(", "), 500)}.` : "";
  if (survivors.length > 0) {
    return `${label(task)}: ${state}. These processes survived SIGKILL: ${oneLine(survivors.join(", "), 500)}.`;
  }
  if (!found) return `${label(task)} already finished: ${state}.`;
  if (!result.wasRunning) return `${label(task)}: ${state}; stopped the processes it left running.${also}`;
  // "Stopped" says it all, unless something else ended the task first.
  const cause = wasKilledOnRequest(task.state) && !hasLeftovers(task.state) ? "" : `: ${state}`;
  return `${label(task)} stopped after ${duration(task.runtimeMs)}${cause}.${also}`;
}
