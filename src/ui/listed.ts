import type { Theme } from "@earendil-works/pi-coding-agent";
import { logOf, type PoolEntry } from "../streams/task/pool.ts";
import type { Session } from "../streams/task/session.ts";
import { isAlive, isRunning, type TaskState } from "../streams/task/status.ts";
import type { Task } from "../streams/task/task.ts";
import type { TaskLog } from "../streams/task/task-log.ts";
import { duration, label, stateWords, statusWords } from "../streams/task/words.ts";
import { factsOf } from "./widget-row.ts";

/** A row of `/bg`: one of this session's tasks, or a detached task of another. */
export interface Listed {
  readonly id: string;
  /** The id and the name. */
  readonly title: string;
  readonly command: string;
  readonly log: TaskLog;
  /** Absent for another session's task. */
  readonly task?: Task;
  state(): TaskState;
  words(): string;
  facts(theme: Theme): string[];
  isAlive(): boolean;
}

export const listedTask = (task: Task): Listed => ({
  id: task.id,
  title: label({ id: task.id, name: task.name }),
  command: task.spec.command,
  log: task.log,
  task,
  state: () => task.status.state,
  words: () => statusWords(task.status),
  facts: (theme) => [...factsOf(task, theme), ...(task.poolId ? [theme.fg("muted", "detached")] : [])],
  isAlive: () => isAlive(task.status),
});

export const listedPoolEntry = (root: string, { record, state, runtimeMs }: PoolEntry): Listed => ({
  id: record.poolId,
  title: label({ id: record.poolId, name: record.spec.name }),
  command: record.spec.command,
  log: logOf(root, record),
  state: () => state,
  words: () => stateWords(state),
  facts: (theme) => [theme.fg("muted", duration(runtimeMs))],
  isAlive: () => state.kind === "running",
});

/** Running first, then newest. */
export const tasksInOrder = ({ tasks }: Session): Task[] =>
  tasks.all.toReversed().sort((a, b) => Number(isRunning(b.status)) - Number(isRunning(a.status)));

export const killQuestion = (item: Listed): string =>
  item.task?.status.leftovers ? `Stop what ${item.id} left running?` : `Kill ${item.id}?`;
