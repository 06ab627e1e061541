import { firstValueFrom, merge } from "rxjs";
import { becomesReady, type Engine, inStartOrder, needsOf, SERVER_WAIT_MS, type Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { restartForUser } from "../parts/listing.ts";

/** Resolves once the task is ready or over, or has had as long as a start gets. */
function settled(task: Task): Promise<unknown> {
  const isSettled = task.when(() => task.facts.hasEnded || (becomesReady(task.spec) && task.facts.standing.isReady));
  return firstValueFrom(merge(isSettled, task.clock.after(SERVER_WAIT_MS)));
}

/** Restarts each task once those among them that it came after are ready again. Gives a line for each. */
export async function restartInOrder(
  engine: Engine,
  tasks: readonly Task[],
): Promise<{ lines: string[]; hasFailed: boolean }> {
  const all = tasks.map((task) => {
    const after = [...(task.spec.after ?? []).map((key) => engine.tasks.get(key)?.name ?? key), ...task.facts.needs];
    return { name: task.name ?? task.id, spec: { ...task.spec, after }, task };
  });
  const restarted = new Map<object, Task>();
  const lines: string[] = [];
  for (const entry of inStartOrder(all, all)) {
    await Promise.all(
      needsOf(entry, all)
        .flatMap((need) => restarted.get(need) ?? [])
        .map(settled),
    );
    try {
      const { task, words } = await restartForUser(engine, entry.task);
      restarted.set(entry, task);
      lines.push(words);
    } catch (error) {
      lines.push(messageOf(error));
    }
  }
  return { lines, hasFailed: restarted.size < all.length };
}
