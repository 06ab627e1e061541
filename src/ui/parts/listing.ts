// The person's list of tasks, and what they can do to one.
import type { Engine, KillSignal, Task } from "../../engine/index.ts";
import { numberOf } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { killWords, label, restartedTask } from "../../wording/task.ts";
import { unlistFile } from "./files.ts";
import { endsInChat, markSeen } from "./seen.ts";
import { type Row, rowsOf } from "./task-rows.ts";
import { troubleOf } from "./trouble.ts";

/** The task in the person's list that has this id or name. */
export const listedTask = ({ tasks }: Engine, id: string): Task | undefined => tasks.get(id, tasks.forUser);

/** Those in trouble first, then the running ones, and among each the newest. */
export function rowsInOrder(engine: Engine): Row[] {
  const rank = (row: Row): number => (row.hasCrashed || troubleOf(row.task.facts) ? 0 : row.isUp ? 1 : 2);
  const newest = (a: Row, b: Row): number => (rank(a) === 2 ? numberOf(b.task.id) - numberOf(a.task.id) : 0);
  return rowsOf(engine)
    .reverse()
    .sort((a, b) => rank(a) - rank(b) || newest(a, b));
}

/** The newest run of each name, in the list's order. */
export const tasksInOrder = (engine: Engine): Task[] => rowsInOrder(engine).map(({ task }) => task);

/** What `all` means for a log or a restart: the tasks that run, and the services that have crashed. */
export const currentTasks = (engine: Engine): Task[] =>
  rowsOf(engine).flatMap(({ task, isUp, hasCrashed }) => (isUp || hasCrashed ? task : []));

export function startedWords(task: Task, after = task.spec.after ?? []): string {
  const { status, spec, assignedPort } = task.facts;
  const order = status.kind === "waiting" ? `, to run after ${oneLine(after.join(", "))}` : "";
  return `Started ${label(task)}${assignedPort && spec.server ? ` with PORT=${assignedPort}` : ""}${order}`;
}

/** Oldest first, with the private ones. */
export const runningTasks = ({ tasks }: Engine): Task[] => tasks.forUser.filter(({ facts }) => !facts.hasEnded);

/** The task that Tab leads to: the next in the list, around its end. From several tasks it is the first of them. */
export function nextTask(engine: Engine, shown: readonly Task[], step: 1 | -1): Task | undefined {
  if (shown.length > 1) return shown.at(step === 1 ? 0 : -1);
  const tasks = step === 1 ? tasksInOrder(engine) : tasksInOrder(engine).reverse();
  const at = tasks.findIndex(({ id }) => id === shown[0]?.id);
  const next = tasks[(at + 1) % tasks.length];
  return next === tasks[at] ? undefined : next;
}

export const killQuestion = ({ id, facts }: Task): string =>
  facts.isFile ? `Take ${id} off the list?` : facts.hasLeftovers ? `Stop what ${id} left running?` : `Kill ${id}?`;

/** Another session's task is adopted first, since the engine acts only on its own tasks. */
export async function ownTask(engine: Engine, task: Task): Promise<Task> {
  if (task.facts.isFile) throw new Error(`${task.id} is a file, not a task.`);
  const owned = task.facts.stored ? await engine.adopt(task.id) : task;
  if (!owned) throw new Error(`${task.id} is no longer there.`);
  return owned;
}

export async function killForUser(engine: Engine, shown: Task, signal?: KillSignal): Promise<string> {
  if (shown.facts.isFile) return unlistFile(engine, shown);
  const task = await ownTask(engine, shown);
  const result = await engine.kill(task, "user", signal);
  markSeen(task);
  return killWords(task.facts, result);
}

/** For a command whose answer goes into the chat, which then needs no entry for the same end. */
export async function killForChat(engine: Engine, shown: Task, signal?: KillSignal): Promise<string> {
  if (shown.facts.hasEnded) return killForUser(engine, shown, signal);
  endsInChat.add(shown);
  try {
    return await killForUser(engine, shown, signal);
  } finally {
    if (!shown.facts.hasEnded) endsInChat.delete(shown);
  }
}

export async function restartForUser(engine: Engine, shown: Task): Promise<{ task: Task; words: string }> {
  const old = await ownTask(engine, shown);
  const task = restartedTask(old, await engine.restart(old, { by: "user" }));
  return { task, words: `Restarted ${shown.id} as ${label(task)}.` };
}
