import { firstValueFrom } from "rxjs";
import type { Observer, Task } from "../engine/index.ts";
import { label } from "../wording/task.ts";
import { type LogOptions, printLog } from "./output.ts";
import { endLine } from "./wait.ts";

/** Follows a task's log, and then that of each task that a restart puts in its place. */
async function followOn(observer: Observer, task: Task, options: LogOptions): Promise<void> {
  await printLog(observer, task, options);
  const ended = await firstValueFrom(observer.follow(task, () => true));
  const next = await observer.successor(ended);
  if (next) console.error(`pi-bg: ${label(task)} was restarted as ${next.id}.`);
  else if (ended.status.kind !== "exited") console.error(`pi-bg: ${endLine(ended)}`);
  if (next) await followOn(observer, next, { ...options, count: undefined });
}

/** With several tasks, each line starts with its task's name. */
export async function printLogs(observer: Observer, tasks: readonly Task[], options: LogOptions): Promise<void> {
  const nameOf = ({ name, id }: Task): string => name ?? id;
  const width = Math.max(...tasks.map((task) => nameOf(task).length));
  const prefixOf = (task: Task): string => (tasks.length > 1 ? `${nameOf(task).padEnd(width)} | ` : "");
  const followed = tasks.filter(({ facts }) => options.follow && facts.isAlive);
  for (const task of tasks)
    if (!followed.includes(task)) await printLog(observer, task, { ...options, prefix: prefixOf(task) });
  await Promise.all(followed.map((task) => followOn(observer, task, { ...options, prefix: prefixOf(task) })));
}
