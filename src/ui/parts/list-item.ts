import type { Theme } from "@earendil-works/pi-coding-agent";
import {
  type Engine,
  hasEnded,
  hasLeftovers,
  isAlive,
  type PoolEntry,
  type Status,
  type Task,
  type TaskLog,
} from "../../engine/index.ts";
import { duration, label, stateWords, statusWords } from "../../wording/task.ts";
import { factsOf } from "../status/widget-row.ts";
import { type Look, lookOfStatus } from "./look.ts";
import { troubleOf } from "./trouble.ts";

/** A row of `/bg`: one of this session's tasks, or a detached task of another. */
export interface ListItem {
  readonly id: string;
  /** The id and the name. */
  readonly title: string;
  readonly command: string;
  readonly log: TaskLog;
  /** Absent for another session's task. */
  readonly task?: Task;
  status(): Status;
  look(): Look;
  words(): string;
  facts(theme: Theme): string[];
  isAlive(): boolean;
}

export const taskItem = (task: Task): ListItem => ({
  id: task.id,
  title: label({ id: task.id, name: task.name }),
  command: task.spec.command,
  log: task.log,
  task,
  status: () => task.status,
  look: () => troubleOf(task) ?? lookOfStatus(task.status),
  words: () => [stateWords(task.state), troubleOf(task)?.words].filter(Boolean).join(", "),
  facts: (theme) => [
    ...factsOf(task, theme),
    ...(task.poolId ? [theme.fg("muted", "detached")] : []),
    ...(task.spec.isPrivate ? [theme.fg("muted", "private")] : []),
  ],
  isAlive: () => isAlive(task.state),
});

export const poolItem = ({ record, log, status, runtimeMs }: PoolEntry): ListItem => ({
  id: record.poolId,
  title: label({ id: record.poolId, name: record.spec.name }),
  command: record.spec.command,
  log,
  status: () => status,
  look: () => lookOfStatus(status),
  words: () => statusWords(status),
  facts: (theme) => [theme.fg("muted", duration(runtimeMs))],
  isAlive: () => status.kind === "running",
});

/** The task in the person's list that has this id or name. */
export const listedTask = ({ tasks }: Engine, id: string): Task | undefined => tasks.get(id, tasks.forUser);

/** Running first, those in trouble before the others, and then the newest. */
export const tasksInOrder = ({ tasks }: Engine): Task[] =>
  tasks.forUser
    .toReversed()
    .sort(
      (a, b) => Number(hasEnded(a.state)) - Number(hasEnded(b.state)) || Number(!troubleOf(a)) - Number(!troubleOf(b)),
    );

/** Oldest first, with the private ones. */
export const runningTasks = ({ tasks }: Engine): Task[] => tasks.forUser.filter(({ state }) => !hasEnded(state));

export const killQuestion = (item: ListItem): string =>
  item.task && hasLeftovers(item.task.state) ? `Stop what ${item.id} left running?` : `Kill ${item.id}?`;

/** The task that Tab leads to: the next in the list, around its end. From several tasks it is the first of them. */
export function nextItem(engine: Engine, shown: readonly ListItem[], step: 1 | -1): ListItem | undefined {
  if (shown.length > 1) return shown.at(step === 1 ? 0 : -1);
  const tasks = step === 1 ? tasksInOrder(engine) : tasksInOrder(engine).reverse();
  const at = tasks.findIndex(({ id }) => id === shown[0]?.id);
  const next = tasks[(at + 1) % tasks.length];
  return next && next !== tasks[at] ? taskItem(next) : undefined;
}
