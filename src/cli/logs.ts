import type { Observer, Task } from "../engine/index.ts";
import { messageOf } from "../streams/errors.ts";
import { label, stateWords } from "../wording/task.ts";
import { earlierRuns } from "./find.ts";
import { type LogOptions, printLog } from "./output.ts";
import { addressOf } from "./table.ts";
import { endLine } from "./wait.ts";

/** Follows a task's log, and then that of each task that a restart puts in its place. */
async function followOn(observer: Observer, task: Task, options: LogOptions): Promise<void> {
  await printLog(observer, task, options);
  const ended = await observer.latest(task);
  const next = await observer.successor(ended);
  if (next) console.error(`pi-bg: ${label(task)} was restarted as ${next.id}.`);
  else if (ended.status.kind !== "exited") console.error(`pi-bg: ${endLine(ended)}`);
  if (next) await followOn(observer, next, { ...options, count: undefined });
}

/** Prints a run whose name a later one has taken. `-n` counts the newest run's lines, so then it is only named. */
async function printEarlier(observer: Observer, run: Task, options: LogOptions): Promise<void> {
  const end = `pi-bg: An earlier run, ${label(run)}, ${stateWords(run.facts)}.`;
  if (options.count !== undefined) return console.error(`${end} To read it: pi-bg logs ${addressOf(run)}`);
  await printLog(observer, run, { ...options, follow: false, endsLine: true }).then(
    () => console.error(`${end} The next run follows.`),
    (error) => console.error(`${end} Its log is unavailable: ${messageOf(error)}`),
  );
}

/** With several tasks, each line starts with its task's name. `given` has the words that named them. */
export async function printLogs(
  observer: Observer,
  tasks: readonly Task[],
  given: readonly string[],
  options: LogOptions,
): Promise<void> {
  const nameOf = ({ name, id }: Task): string => name ?? id;
  const width = Math.max(...tasks.map((task) => nameOf(task).length));
  const prefixOf = (task: Task): string => (tasks.length > 1 ? `${nameOf(task).padEnd(width)} | ` : "");
  const followed = tasks.filter(({ facts }) => options.follow && facts.isAlive);
  for (const task of tasks) {
    const own = { ...options, prefix: prefixOf(task) };
    const earlier = options.since === undefined ? [] : await earlierRuns(observer, task, given, options.since);
    for (const run of earlier)
      if (!tasks.some(({ log }) => log.nonce === run.log.nonce)) await printEarlier(observer, run, own);
    if (!followed.includes(task)) await printLog(observer, task, own);
  }
  await Promise.all(followed.map((task) => followOn(observer, task, { ...options, prefix: prefixOf(task) })));
}
