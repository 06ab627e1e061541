// Every reason for which a command may not start.
import { MAX_COMMAND_BYTES } from "../../process/command.ts";
import { locationOf, type Plan } from "../../process/platform/platform.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { LONGEST_TIMER_MS } from "../../streams/timer-limit.ts";
import { parseEndpoint } from "../probes/endpoint.ts";
import { isPoolId, isTaskId } from "../store/records.ts";
import type { TaskRegistry } from "../task/registry.ts";
import { checkedPattern, readyWith, type TaskSettings, type TaskSpec } from "../task/spec.ts";
import type { Task } from "../task/task.ts";

/** The verbs of `/bg` that no task may be named after. */
export const RESERVED_NAMES: readonly string[] = ["tail", "log", "kill", "attach", "run", "now", "list"];
const SOME_PORT = 20_000;
const MAX_NAME_CHARACTERS = 64;
const MAX_TIMEOUT_SECONDS = LONGEST_TIMER_MS / 1000;

/** Throws, naming the cause, if no task could be started as `spec` asks. */
export function checkSpec({ command, timeout, detach, stdin, watcher, ready, name, ...spec }: TaskSpec): void {
  if (command.includes("\0")) throw new Error("Invalid command: it contains a NUL byte, which no shell can take.");
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Error("Invalid command: it is over 4 MiB. Write it to a file and run that.");
  }
  // Pi checks the timeout only in its own backend. These are its words.
  if (timeout && !(Number.isFinite(timeout) && timeout > 0))
    throw new Error("Invalid timeout: must be a finite number of seconds");
  if (timeout && timeout > MAX_TIMEOUT_SECONDS)
    throw new Error(`Invalid timeout: maximum is ${MAX_TIMEOUT_SECONDS} seconds`);
  checkedPattern(spec);
  if (detach && (stdin || watcher)) {
    throw new Error(
      `detach and ${stdin ? "stdin" : "watcher"} cannot be combined: a detached task's input cannot be held open.`,
    );
  }
  if (detach && spec.respawn)
    throw new Error("detach and respawn cannot be combined: only a running Pi can start a task again.");
  if (ready && !parseEndpoint(readyWith(ready, SOME_PORT) ?? "")) {
    throw new Error(
      `Invalid ready "${oneLine(ready, 80)}": use a port, $PORT, or an http(s) URL on localhost, 127.0.0.1 or [::1]. For a line of output, use waitFor.`,
    );
  }
  if (name) checkName(name);
}

export function checkName(name: string): void {
  if (name.length > MAX_NAME_CHARACTERS || !name.isWellFormed() || /[\p{Cc}\p{Zl}\p{Zp}|]/u.test(name)) {
    throw new Error(`Invalid name: use one line of at most ${MAX_NAME_CHARACTERS} characters, without "|".`);
  }
  const key = name.toLowerCase();
  if (isTaskId(key) || isPoolId(key) || RESERVED_NAMES.includes(key)) {
    throw new Error(
      `Invalid name "${name}": ids such as bg-1, and the words ${RESERVED_NAMES.join(", ")}, are reserved.`,
    );
  }
}

/** `replaced` is the task that a restart is about to stop. */
export function checkNameIsFree(tasks: TaskRegistry, { name }: TaskSpec, replaced?: Task): void {
  const holder = name && tasks.holderOf(name);
  if (holder && holder !== replaced) {
    throw new Error(`The name "${name}" is held by running task ${holder.id}. Kill it, or use another name.`);
  }
}

/** Throws if a task would wait, through others that are waiting, for its own name. */
export function checkNoCycle(tasks: TaskRegistry, { name, after = [] }: TaskSpec): void {
  const paths = new Map(after.map((other) => [other.trim().toLowerCase(), [name, other]]));
  for (const [key, path] of paths) {
    if (key === name?.toLowerCase() && path.length > 2)
      throw new Error(`Invalid after: these would wait for each other: ${path.join(" → ")}.`);
    const task = tasks.get(key);
    for (const next of (task?.state.phase === "waiting" && task.spec.after) || []) {
      if (!paths.has(next.trim().toLowerCase())) paths.set(next.trim().toLowerCase(), [...path, next]);
    }
  }
}

export function checkRoom(activeCount: number, { maxTasks }: TaskSettings): void {
  if (activeCount < maxTasks) return;
  throw new Error(`Too many running tasks: the limit (maxTasks) is ${maxTasks}. Wait for one, or kill one.`);
}

/** Why a command that ran in one place may not be run by `plan`. */
export function placeChange(before: string | undefined, plan: Plan): string | undefined {
  const now = locationOf(plan);
  return now === before
    ? undefined
    : `ran on ${before ?? "this machine"}, but commands now go to ${now ?? "this machine"}`;
}
