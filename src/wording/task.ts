import {
  type KillResult,
  type Kills,
  type Restart,
  type Status,
  signalName,
  type Task,
  type TaskFacts,
} from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { HOW_TO_RESUME } from "./advice.ts";
import { portWords, standingWords } from "./standing.ts";
import { FOLLOW_A_FILE } from "./unknown-arguments.ts";
import { usageWords } from "./usage.ts";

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

/** The signal that an exit code stands for. The kernel ends a process with SIGKILL when memory runs out. */
function signalWords(code: number, wasSentSigkill = false): string | undefined {
  const name = code > 128 ? signalName(code - 128) : undefined;
  return name === "SIGKILL" && !wasSentSigkill ? "SIGKILL (often means out of memory)" : name;
}

/** `code 1`, or `code 139, SIGSEGV` */
export const crashWords = (code: number, wasSentSigkill = false): string =>
  [`code ${code}`, signalWords(code, wasSentSigkill)].filter(Boolean).join(", ");

/** How a task with `respawn` has fared. */
function restartWords({ restarts, hasGivenUp, standing: { crash } }: TaskFacts): string | false {
  if (hasGivenUp) return `kept crashing, given up after ${plural(restarts, "restart")}`;
  return crash ? `but crashed (code ${crash.code}) and about to restart` : restarts > 0 && plural(restarts, "restart");
}

/** The state words, then whatever else a reader needs in order not to misread them. */
export function stateWords(facts: TaskFacts, runtime = ""): string {
  if (facts.isFile) return "file";
  const { status, isSuspended, hasLeftovers, leftoversKilledFor } = facts;
  const remarks = [
    status.kind === "exited" && signalWords(status.code, facts.wasSentSigkill),
    status.kind === "exited" && status.hiddenCode && `but its pipe hid a failure (code ${status.hiddenCode})`,
    status.kind === "disconnected" && "may still be running",
    "detail" in status && status.detail && oneLine(status.detail, 400),
    isSuspended && `suspended${HOW_TO_RESUME}`,
    status.kind === "exited" && leftoversKilledFor && `what it left running was killed (${leftoversKilledFor})`,
    restartWords(facts),
    hasLeftovers && "left processes running",
  ];
  return [statusWords(status) + runtime, ...remarks.filter(Boolean)].join(", ");
}

/** The same, with how long it has run. */
export function stateAndTime(facts: TaskFacts): string {
  const { hasEnded, killReason, runtimeMs } = facts;
  const neverRan = hasEnded && killReason === "dependency failed";
  return stateWords(facts, neverRan ? "" : ` ${hasEnded ? "after" : "for"} ${duration(runtimeMs)}`);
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

/** `, listening on port 3000`, or nothing. */
export const andPorts = ({ ports }: TaskFacts): string => (ports.length > 0 ? `, ${portWords(ports)}` : "");

interface Labelled {
  readonly id: string;
  readonly name?: string | undefined;
  readonly location?: string | undefined;
}

/** `bg-3 (web) [SSH host:/srv]` */
export const label = ({ id, name, location }: Labelled): string =>
  id + (name ? ` (${name})` : "") + (location ? ` [${oneLine(location, 80)}]` : "");

/** What a task that comes after others is waiting for: `db to be ready, build to end`. */
const awaitedWords = ({ waitsFor, spec }: TaskFacts): string =>
  oneLine(waitsFor.map(({ name, toDo }) => `${name} to ${toDo}`).join(", ") || (spec.after?.join(", ") ?? ""));

/** The end of a task that was lost is only the time at which that was noticed. */
export const knownEndOf = ({ status, endedAt }: TaskFacts): number | undefined =>
  status.kind === "exited" || status.kind === "killed" ? endedAt : undefined;

/** `id | state | runtime, usage or how long ago it ended | command` */
export function taskLine(facts: TaskFacts, now: number, watch?: string): string {
  const { status, spec, poolId, stored, runtimeMs } = facts;
  if (facts.isFile) return [label(facts), stateWords(facts), oneLine(spec.command)].join(" | ");
  const isRunning = status.kind === "running";
  const state = [
    stateWords(facts) + (status.kind === "waiting" ? ` for ${awaitedWords(facts)}` : "") + andPorts(facts),
    ...(isRunning ? [...standingWords(facts), watch] : []),
    poolId && !stored && "detached",
  ];
  const endedAt = knownEndOf(facts);
  const age = endedAt !== undefined && `ended ${duration(now - endedAt)} ago`;
  const cost = [duration(runtimeMs), age, usageWords(facts)].filter(Boolean).join(", ");
  return [label(facts), state.filter(Boolean).join(", "), cost, oneLine(spec.command)].join(" | ");
}

/** What a kill did. */
export function killWords(facts: TaskFacts, result: KillResult): string {
  const [who, state] = [label(facts), stateWords(facts)];
  if ("error" in result) {
    return `${who} could not be stopped and reads ${statusWords(facts.status)}: ${oneLine(result.error, 400)}. Try again later.`;
  }
  const { found, daemons, survivors } = result.report;
  const also = daemons.length > 0 ? ` This included detached processes: ${oneLine(daemons.join(", "), 500)}.` : "";
  if (survivors.length > 0)
    return `${who}: ${state}. These processes survived SIGKILL: ${oneLine(survivors.join(", "), 500)}.`;
  if (!found) return `${who} already finished: ${state}.`;
  if (!result.wasRunning) return `${who}: ${state}; stopped the processes it left running.${also}`;
  return `${who} stopped after ${duration(facts.runtimeMs)}: ${state}.${also}`;
}

/** What is left after kills, so that nobody has to look. Each kill's own words name a process that is. */
export function leftWords({ kills, openPorts }: Kills): string | undefined {
  if (openPorts.length > 0) return `Something is still ${portWords(openPorts)}.`;
  const isSure = kills.every(({ task, result }) => result.isGone && !task.location);
  return isSure ? `${kills.length > 1 ? "They" : "It"} left no process or port.` : undefined;
}

/** The task that a restart started. If it started none, this throws, and says why. */
export function restartedTask(old: Task, restart: Restart): Task {
  if (restart.kind === "started") return restart.task;
  if (restart.kind === "refused") throw new Error(`${label(old)} ${restart.why}. It was left as it is.`);
  const outcome = restart.kill.isGone ? "The restart was aborted." : "It was not restarted.";
  throw new Error(`${killWords(old.facts, restart.kill)} ${outcome}`);
}

const IDS_IN_ERROR = 30;

/** For an id that names none of `tasks`. */
export function unknownTaskWords(id: string, tasks: readonly Labelled[]): string {
  const known = tasks.slice(-IDS_IN_ERROR).map(({ id, name }) => label({ id, name }));
  const older = tasks.length > known.length ? ", and older ones" : "";
  const choices = known.length > 0 ? `Known tasks: ${known.join(", ")}${older}.` : "There are no background tasks.";
  return `Unknown task id "${oneLine(id, 80)}". ${choices}`;
}

/** The same, with advice for the model. */
export function unknownTaskError(id: string, tasks: readonly Labelled[]): Error {
  const forFile = /[/\\]|\.(log|txt|out)$/.test(id) ? ` ${FOLLOW_A_FILE}` : "";
  return new Error(unknownTaskWords(id, tasks) + forFile);
}
