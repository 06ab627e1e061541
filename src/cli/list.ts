import type { Observer, StoredStanding, Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { listedShapeOf } from "../wording/shape.ts";
import { addressOf, isHere, tableOf } from "./table.ts";

const jsonOf = (task: Task, standing: StoredStanding | undefined): object => ({
  ...listedShapeOf(task.facts),
  round: standing?.round,
  ready: standing?.isUp,
  standing: standing?.words || undefined,
  started_at: new Date(task.facts.startedAt),
  ended_at: task.facts.endedAt && new Date(task.facts.endedAt),
  address: addressOf(task),
  session_id: task.facts.sessionId,
  folder: task.facts.project,
});

/** This folder's first, then the running ones, then the oldest. */
const inOrder = (tasks: readonly Task[]): Task[] =>
  tasks
    .map((task) => ({ task, rank: (isHere(task) ? 0 : 2) + (task.facts.isAlive ? 0 : 1), at: task.facts.startedAt }))
    .sort((a, b) => a.rank - b.rank || a.at - b.at)
    .map(({ task }) => task);

export async function list(observer: Observer, { all = false, json = false }): Promise<void> {
  const { tasks, problems } = await observer.survey(all);
  const shown = inOrder(tasks.filter((task) => all || task.facts.isAlive));
  const standings = await Promise.all(shown.map((task) => observer.inspect(task)));
  for (const problem of problems) console.error(`Skipped: ${oneLine(problem, 500)}`);
  const none = all ? "No tasks." : "No running tasks. --all lists finished ones.";
  const data = shown.map((task, index) => jsonOf(task, standings[index]));
  console.log(json ? JSON.stringify(data, null, 2) : shown.length > 0 ? tableOf(shown, standings) : none);
}
