import type { Observer, Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { addressOf, isHere, isInReach, sessionTag, tableOf } from "./table.ts";

/** `key` is an id, a pool id or a name, perhaps after a session and a slash. */
function answersTo(task: Task, key: string): boolean {
  const { id, poolId, name } = task;
  const own = [id, id.replace(/^bg-/, ""), poolId, name].flatMap((word) => word?.toLowerCase() ?? []);
  const prefixes = ["", `${sessionTag(task)}/`, `${task.facts.sessionId}/`];
  return prefixes.some((prefix) => own.some((word) => prefix.toLowerCase() + word === key));
}

const preferring = (tasks: Task[], isBetter: (task: Task) => boolean): Task[] =>
  tasks.some(isBetter) ? tasks.filter(isBetter) : tasks;

/** Of a folder's finished tasks with one name, the newest has taken the others' place. */
function withoutReplaced(tasks: Task[]): Task[] {
  const keyOf = ({ name, facts, log }: Task): string =>
    name && !facts.isAlive ? `${name.toLowerCase()}|${facts.project}` : log.nonce;
  const oldestFirst = tasks.toSorted((a, b) => a.facts.startedAt - b.facts.startedAt);
  return [...new Map(oldestFirst.map((task) => [keyOf(task), task])).values()];
}

/** The task that the person means: one of this folder before another's, and a running one before a finished one. */
export async function findTask(observer: Observer, given: string, what = "task"): Promise<Task> {
  const key = given.trim().toLowerCase();
  const among = async (withClosed: boolean): Promise<Task[]> =>
    (await observer.survey(withClosed)).tasks.filter((task) => answersTo(task, key));
  const current = await among(false);
  // Closed sessions are many, and hold no running task. They are read only if they could hold the answer.
  const matches = current.some((task) => task.facts.isAlive || isInReach(task)) ? current : await among(true);
  const isName = matches.every((task) => task.name?.toLowerCase() === key);
  const likely = preferring(preferring(preferring(matches, isInReach), isHere), (task) => task.facts.isAlive);
  const choices = isName
    ? withoutReplaced(likely)
    : preferring(likely, ({ facts }) => facts.stored?.isCurrent === true);
  const [only] = choices;
  if (!only) throw new Error(`No ${what} is called "${oneLine(given, 80)}". pi-bg ls --all lists them.`);
  if (choices.length === 1) return only;
  throw new Error(`"${oneLine(given, 80)}" is ambiguous. Give the first column of one of these:\n${tableOf(choices)}`);
}

/** Each task once. If any is unknown, it throws before anything is done to the others. */
export async function findTasks(observer: Observer, verb: string, given: readonly string[]): Promise<Task[]> {
  if (given.length === 0) throw new Error(`${verb} takes one task or more. See pi-bg --help.`);
  const tasks = await Promise.all(given.map((word) => findTask(observer, word)));
  for (const [index, task] of tasks.entries())
    if (verb === "kill" || verb === "restart") checkMeant(verb, given[index] ?? "", task);
  return [...new Map(tasks.map((task) => [task.log.nonce, task])).values()];
}

/** Worktrees share names and ids, so only an address may stop a task of another folder. */
function checkMeant(verb: string, given: string, task: Task): void {
  const key = given.trim().toLowerCase();
  const isAddress = key === task.poolId || (key.includes("/") && key !== task.name?.toLowerCase());
  if (isAddress || isInReach(task)) return;
  const where = oneLine(task.facts.project, 200);
  throw new Error(
    `"${oneLine(given, 80)}" is not in this folder, but in ${where}. To ${verb} that one: pi-bg ${verb} ${addressOf(task)}`,
  );
}

/** The earlier tasks of `task`'s name and folder that ended after `since`, oldest first. An id stands for one run. */
export async function earlierRuns(
  observer: Observer,
  task: Task,
  given: readonly string[],
  since: number,
): Promise<Task[]> {
  const name = task.name?.toLowerCase();
  if (!given.some((word) => word.trim().toLowerCase() === name)) return [];
  const isEarlier = ({ facts }: Task): boolean =>
    facts.name?.toLowerCase() === name &&
    facts.project === task.facts.project &&
    facts.hasRun &&
    facts.startedAt < task.facts.startedAt &&
    Number(facts.endedAt) > since;
  const { tasks } = await observer.survey(true);
  return tasks
    .filter((other) => other.log.nonce !== task.log.nonce && isEarlier(other))
    .sort((a, b) => a.facts.startedAt - b.facts.startedAt);
}
