import { oneLine } from "../text/clean.ts";
import { checkName } from "./spec.ts";
import { isAlive, isRunning } from "./status.ts";
import type { Task } from "./task.ts";
import { label } from "./words.ts";

const FINISHED_KEPT = 200;
const IDS_IN_ERROR = 30;

/** A session's tasks, oldest first, and the ways to name one. */
export class Roster {
  #tasks: readonly Task[] = [];

  get all(): readonly Task[] {
    return this.#tasks;
  }

  get running(): Task[] {
    return this.#tasks.filter((task) => isRunning(task.status));
  }

  add(task: Task): void {
    this.#tasks = [...this.#tasks, task];
  }

  /** Drops and returns the finished tasks beyond the newest 200. */
  prune(): Task[] {
    const finished = this.#tasks.filter((task) => !isAlive(task.status));
    const byEnd = finished.toSorted((a, b) => (a.status.endedAt ?? 0) - (b.status.endedAt ?? 0));
    const dropped = byEnd.slice(0, Math.max(0, finished.length - FINISHED_KEPT));
    if (dropped.length > 0) this.#tasks = this.#tasks.filter((task) => !dropped.includes(task));
    return dropped;
  }

  /** By id, pool id or name, in any letter case. A name means its newest holder. */
  lookUp(id: string): Task | undefined {
    const key = id.trim().toLowerCase();
    const answersTo = (task: Task): boolean => [task.id, task.poolId, task.name?.toLowerCase()].includes(key);
    return this.#tasks.findLast(answersTo) ?? this.#tasks.find((task) => task.id === `bg-${key}`);
  }

  /** As `lookUp`, but an unknown id is an error that lists the known ones. */
  find(id: string): Task {
    const task = this.lookUp(id);
    if (task) return task;
    const known = this.#tasks.slice(-IDS_IN_ERROR).map(({ id, name }) => label({ id, name }));
    const older = this.#tasks.length > known.length ? ", and older ones" : "";
    const choices = known.length > 0 ? `Known tasks: ${known.join(", ")}${older}.` : "There are no background tasks.";
    throw new Error(`Unknown task id "${oneLine(id, 80)}". ${choices}`);
  }

  holderOf(name: string): Task | undefined {
    return this.running.find((task) => task.name?.toLowerCase() === name.toLowerCase());
  }

  checkNameIsFree(name: string): void {
    checkName(name);
    const holder = this.holderOf(name);
    if (holder)
      throw new Error(`The name "${name}" is held by running task ${holder.id}. Kill it, or use another name.`);
  }

  /** Another task that runs the same command in the same place. */
  twinOf({ id, spec, location }: Task): Task | undefined {
    const isSame = (other: Task): boolean =>
      other.spec.command.trim() === spec.command.trim() && other.spec.cwd === spec.cwd && other.location === location;
    return this.running.find((other) => other.id !== id && isSame(other));
  }
}
