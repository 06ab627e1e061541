import { firstValueFrom } from "rxjs";
import type { Footprint } from "../../process/execution.ts";
import type { Usage } from "./events.ts";
import { activityOf } from "./inspect.ts";
import { isAlive } from "./state.ts";
import type { Task } from "./task.ts";

const SAMPLE_MS = 250;

export const footprintsOf = async (task: Task): Promise<Footprint[]> =>
  (isAlive(task.state) && (await task.execution?.footprints?.().catch(() => undefined))) || [];

export function memoryOf(
  footprints: readonly Footprint[],
): Pick<Usage, "memoryBytes" | "largest" | "processes"> | undefined {
  const [largest] = footprints.toSorted((a, b) => b.memoryBytes - a.memoryBytes);
  const memoryBytes = footprints.reduce((sum, one) => sum + one.memoryBytes, 0);
  return largest && { memoryBytes, largest, processes: footprints.length };
}

/** The tree's CPU time is used, and not each process's, since that also has the short ones that have come and gone. */
async function cpuPercentNow(task: Task): Promise<number | undefined> {
  const { clock } = task;
  const [before, from] = [await activityOf(task), clock.now()];
  await firstValueFrom(clock.after(SAMPLE_MS));
  const now = await activityOf(task);
  return before && now && (Math.max(0, now.cpuSeconds - before.cpuSeconds) * 100_000) / (clock.now() - from);
}

/** Records what a task's processes use. It takes a quarter of a second, so only the lists of tasks ask for it. */
export async function measureUsage(task: Task): Promise<void> {
  const footprints = await footprintsOf(task);
  const memory = memoryOf(footprints);
  const cpuPercent =
    memory && memory.largest.cpuPercent === undefined
      ? await cpuPercentNow(task)
      : footprints.reduce((sum, one) => sum + (one.cpuPercent ?? 0), 0);
  const usage =
    memory && cpuPercent !== undefined
      ? { ...memory, cpuPercent: Math.round(cpuPercent), at: task.clock.now() }
      : undefined;
  if (usage || task.state.usage) task.dispatch({ type: "measured", usage });
}
