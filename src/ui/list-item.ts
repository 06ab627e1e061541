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
} from "../streams/task/index.ts";
import { duration, label, stateWords, statusWords } from "../wording/task.ts";
import { factsOf } from "./widget-row.ts";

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
  words: () => stateWords(task.state),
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
  words: () => statusWords(status),
  facts: (theme) => [theme.fg("muted", duration(runtimeMs))],
  isAlive: () => status.kind === "running",
});

/** Running first, then newest. */
export const tasksInOrder = ({ tasks }: Engine): Task[] =>
  tasks.forUser.toReversed().sort((a, b) => Number(hasEnded(a.state)) - Number(hasEnded(b.state)));

/** Oldest first, with the private ones. */
export const runningTasks = ({ tasks }: Engine): Task[] => tasks.forUser.filter(({ state }) => !hasEnded(state));

export const killQuestion = (item: ListItem): string =>
  item.task && hasLeftovers(item.task.state) ? `Stop what ${item.id} left running?` : `Kill ${item.id}?`;
