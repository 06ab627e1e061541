import { numberOf } from "../store/records.ts";
import { isSameCommand } from "./spec.ts";
import { hasEnded, isAlive } from "./state.ts";
import type { Task } from "./task.ts";

export const FINISHED_KEPT = 200;

const endOf = ({ state }: Task): number => (hasEnded(state) ? state.endedAt : 0);

export const hasName = (task: Task, name: string): boolean => task.name?.toLowerCase() === name.trim().toLowerCase();

/** A session's listed tasks, oldest first, and the ways to name one. */
export class TaskRegistry {
  #tasks: readonly Task[] = [];
  readonly #cleared = new WeakSet<Task>();

  /** The list as the model sees it. */
  get all(): readonly Task[] {
    return this.forUser.filter(({ spec }) => !spec.isPrivate);
  }

  /** The list as the person sees it, with the private tasks. */
  get forUser(): readonly Task[] {
    return this.#tasks.filter((task) => !this.#cleared.has(task));
  }

  /** Every task that is remembered, also those that are in neither list. */
  get known(): readonly Task[] {
    return this.#tasks;
  }

  /** Those that have not ended. */
  get running(): Task[] {
    return this.#tasks.filter(({ state, spec }) => !hasEnded(state) && !spec.isPrivate);
  }

  add(task: Task): void {
    this.#tasks = [...this.#tasks, task];
  }

  remove(tasks: readonly Task[]): void {
    this.#tasks = this.#tasks.filter((task) => !tasks.includes(task));
  }

  /** Adds tasks of an earlier run, each in the place that its id gives it. */
  recall(tasks: readonly Task[]): void {
    this.#tasks = [...this.#tasks, ...tasks].sort((a, b) => numberOf(a.id) - numberOf(b.id));
  }

  /** Takes the finished tasks off the lists, and returns them. Their ids still work, since a notice may name one. */
  clear(): Task[] {
    const finished = this.forUser.filter(({ state }) => !isAlive(state));
    for (const task of finished) this.#cleared.add(task);
    return finished;
  }

  /** Drops and returns the finished tasks beyond the newest 200. */
  prune(): Task[] {
    const finished = this.#tasks.filter(({ state }) => !isAlive(state));
    if (finished.length <= FINISHED_KEPT) return [];
    const dropped = finished.sort((a, b) => endOf(a) - endOf(b)).slice(0, -FINISHED_KEPT);
    this.remove(dropped);
    return dropped;
  }

  /** By id, pool id or name, in any letter case. A name means its newest holder. */
  get(id: string, among: readonly Task[] = this.#tasks.filter(({ spec }) => !spec.isPrivate)): Task | undefined {
    const key = id.trim().toLowerCase();
    const answersTo = (task: Task): boolean => [task.id, task.poolId, task.name?.toLowerCase()].includes(key);
    return among.findLast(answersTo) ?? among.find((task) => task.id === `bg-${key}`);
  }

  /** The running task that has this name. */
  holderOf(name: string): Task | undefined {
    return this.running.find((task) => hasName(task, name));
  }

  /** Another task that runs the same command in the same place. */
  twinOf({ id, spec, location }: Task): Task | undefined {
    return this.running.find(
      (other) => other.id !== id && isSameCommand(other.spec, spec) && other.location === location,
    );
  }
}
