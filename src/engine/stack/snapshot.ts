// What is running, as the entries of a stack.

import type { SessionContext } from "../context.ts";
import { RESERVED_NAMES } from "../starting/admission.ts";
import { requestFor, type StartRequest } from "../starting/request.ts";
import { isInteractive } from "../task/spec.ts";
import type { Task } from "../task/task.ts";

const NAME_WORDS = 3;

interface Snapshot {
  /** By name, each behind those that it starts after. */
  readonly entries: ReadonlyMap<string, StartRequest>;
  /** Running tasks that are no part of a stack: jobs that nothing came after, and interactive commands. */
  readonly leftOut: readonly Task[];
}

/** `npm-run-seed`, or `npm-run-seed-2` if that is taken. */
function nameFor(command: string, taken: readonly string[]): string {
  const words = command.toLowerCase().match(/[a-z][a-z\d]*/g) ?? ["task"];
  const stem = words.slice(0, NAME_WORDS).join("-").slice(0, 40);
  const isTaken = (name: string): boolean => [...taken, ...RESERVED_NAMES].some((one) => one.toLowerCase() === name);
  let name = stem;
  for (let number = 2; isTaken(name); number++) name = `${stem}-${number}`;
  return name;
}

/** The running services, and all that they came after. `saved` is what the file has already, and will keep. */
export async function snapshot({ tasks, project }: SessionContext, saved: readonly StartRequest[]): Promise<Snapshot> {
  const entries = new Map<string, StartRequest>();
  const names = new Map<Task, string>();
  const savedNames = saved.flatMap(({ name }) => name ?? []);
  const savedAs = (wanted: string): string | undefined =>
    savedNames.find((name) => name.toLowerCase() === wanted.toLowerCase());

  function nameOf({ spec }: Task): string {
    if (spec.name) return savedAs(spec.name) ?? spec.name;
    const used = [...names.values(), ...tasks.known.flatMap(({ name }) => name ?? [])];
    const twin = saved.find(({ name = "", command }) => command === spec.command && !used.includes(name));
    return twin?.name ?? nameFor(spec.command, [...used, ...savedNames]);
  }

  async function add(given: Task): Promise<string> {
    // What it came after may have been restarted since.
    const task = (given.name && tasks.holderOf(given.name)) || given;
    const known = names.get(task);
    if (known) return known;
    const name = nameOf(task);
    names.set(task, name);
    const after: string[] = [];
    for (const key of task.spec.after ?? []) {
      const need = (await task.dependencies.find((one) => one.name === key)?.task) ?? tasks.get(key);
      const needed = need ? await add(need) : savedAs(key);
      if (needed) after.push(needed);
    }
    entries.set(name, requestFor({ ...task.spec, name: undefined, after }, project));
    return name;
  }

  for (const task of tasks.running) if (task.facts.isService && !isInteractive(task.spec)) await add(task);
  return { entries, leftOut: tasks.running.filter((task) => !names.has(task)) };
}
