import { firstValueFrom, lastValueFrom } from "rxjs";
import type { Observer, Status, Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { after, firstWithin, SIZE_MS } from "../streams/time.ts";
import { label, stateWords } from "../wording/task.ts";

const [RED, TIMED_OUT, UNKNOWN, KILLED] = [1, 124, 125, 143];

/** A task with no code of its own gets the one that `timeout`, or a shell after SIGTERM, would give. */
function exitCodeOf(status: Status): number {
  if (status.kind === "exited") return status.code;
  if (status.kind === "killed") return status.reason === "timed out" ? TIMED_OUT : KILLED;
  return UNKNOWN;
}

export const endLine = ({ facts }: Task): string => `${label(facts)}: ${stateWords(facts)}`;

/** The first code that is not 0, once all have ended. */
async function forEnds(observer: Observer, tasks: readonly Task[]): Promise<number> {
  const ended = await Promise.all(
    tasks.map((task) => lastValueFrom(observer.follow(task, ({ hasEnded }) => hasEnded))),
  );
  for (const task of ended) if (task.status.kind !== "exited") console.error(endLine(task));
  return ended.map(({ status }) => exitCodeOf(status)).find(Boolean) ?? 0;
}

/** How a task stands now or, if it has been restarted, the one in its place. */
async function look(observer: Observer, before: Task) {
  const latest = await observer.latest(before);
  const task = (!before.facts.hasEnded && (await observer.successor(latest))) || latest;
  return { task, ...(await observer.readiness(task)) };
}

/** Asks about all the tasks again and again, until all are ready in the same round, or one never will be. */
async function forReady(observer: Observer, tasks: readonly Task[]): Promise<number> {
  const answers = await Promise.all(tasks.map((task) => look(observer, task)));
  if (answers.every(({ is }) => is === "yes")) return 0;
  const red = answers.filter(({ is }) => is === "no");
  const unknown = answers.filter(({ is }) => is === "unknown");
  for (const { task, words } of red) console.error(oneLine(words ?? endLine(task), 500));
  for (const { task, words = "" } of unknown) console.error(`${label(task)}: unknown, as ${oneLine(words, 500)}`);
  if (red.length > 0 || unknown.length > 0) return red.length > 0 ? RED : UNKNOWN;
  await firstValueFrom(after(SIZE_MS));
  return forReady(
    observer,
    answers.map(({ task }) => task),
  );
}

export async function wait(
  observer: Observer,
  tasks: readonly Task[],
  isForReady: boolean,
  seconds?: number,
): Promise<number> {
  const waited = (isForReady ? forReady : forEnds)(observer, tasks);
  if (seconds === undefined) return waited;
  const code = await firstWithin(seconds * 1000, waited);
  if (code !== undefined) return code;
  console.error(`pi-bg: still waiting after ${seconds} s.`);
  // The wait that lost may be in the middle of a request, which would hold the process open or print.
  return process.exit(TIMED_OUT);
}
