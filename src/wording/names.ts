import type { Engine, Task } from "../streams/task/index.ts";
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
