import { detachedHere, type Engine, isNamed, type PoolEntry, type Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { FOLLOW_A_FILE } from "./habits.ts";
import { label } from "./task.ts";

// Ids and names as people and models give them, and what to say when one will not do.

/** The verbs of `/bg` that no task may be named after. */
export const RESERVED_VERBS: readonly string[] = ["tail", "log", "kill", "attach", "run", "now", "list"];
const MAX_NAME_CHARACTERS = 64;
const IDS_IN_ERROR = 30;

/** An unknown id is an error that lists the known ones. */
export function findTask({ tasks }: Engine, id: string): Task {
  const task = tasks.get(id);
  if (task) return task;
  const known = tasks.all.slice(-IDS_IN_ERROR).map(({ id, name }) => label({ id, name }));
  const older = tasks.all.length > known.length ? ", and older ones" : "";
  const choices = known.length > 0 ? `Known tasks: ${known.join(", ")}${older}.` : "There are no background tasks.";
  const forFile = /[/\\]|\.(log|txt|out)$/.test(id) ? ` ${FOLLOW_A_FILE}` : "";
  throw new Error(`Unknown task id "${oneLine(id, 80)}". ${choices}${forFile}`);
}

/** Whether `id` may mean another session's task: this one has none by that name, or only one from an earlier run. */
export function mayBeElsewhere(engine: Engine, id: string): boolean {
  const own = engine.tasks.get(id);
  return !own || (engine.bookmark(own).isRecalled === true && own.name?.toLowerCase() === id.trim().toLowerCase());
}

/** Another session's detached task in this folder. A finished one counts only if nothing else has the name. */
export async function detachedNamed(engine: Engine, name: string, mustRun = false): Promise<PoolEntry | undefined> {
  if (!mustRun && !mayBeElsewhere(engine, name)) return undefined;
  const named = (await detachedHere(engine)).filter((entry) => isNamed(entry, name));
  const running = named.filter(({ status }) => status.kind === "running");
  if (running.length <= 1) return running[0] ?? (mustRun || engine.tasks.get(name) ? undefined : named[0]);
  const ids = running.map(({ record }) => record.poolId).join(", ");
  throw new Error(`Several detached tasks are named "${oneLine(name, 80)}": ${ids}. Adopt one by its id.`);
}

export async function adoptByName(engine: Engine, name: string, mustRun = false): Promise<Task | undefined> {
  const entry = await detachedNamed(engine, name, mustRun);
  return entry && engine.adopt(entry.record.poolId);
}

export function checkNameIsFree({ tasks }: Engine, name: string): void {
  if (name.length > MAX_NAME_CHARACTERS || !name.isWellFormed() || /[\p{Cc}\p{Zl}\p{Zp}|]/u.test(name)) {
    throw new Error(`Invalid name: use one line of at most ${MAX_NAME_CHARACTERS} characters, without "|".`);
  }
  if (/^(bg-\d+|pool-[\da-f]{8})$/i.test(name) || RESERVED_VERBS.includes(name.toLowerCase())) {
    const words = RESERVED_VERBS.join(", ");
    throw new Error(`Invalid name "${name}": ids such as bg-1, and the words ${words}, are reserved.`);
  }
  const holder = tasks.holderOf(name);
  if (holder) throw new Error(`The name "${name}" is held by running task ${holder.id}. Kill it, or use another name.`);
}
