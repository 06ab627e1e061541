import { isAlive } from "./state.ts";
import type { Task } from "./task.ts";

/** Looks up the TCP ports that a task listens on, and records them in its state. */
export async function findPorts(task: Task): Promise<readonly number[]> {
  const listeners = isAlive(task.state) ? await task.execution?.listeners() : [];
  const ports = listeners?.map(({ port }) => port) ?? [];
  task.dispatch({ type: "inspected", ports });
  return ports;
}

/** Looks up whether a task's processes are suspended, and records that. Nothing tells us when they are. */
export async function checkSuspended(task: Task): Promise<void> {
  if (task.state.phase !== "running") return;
  const activity = await task.execution?.activity().catch(() => undefined);
  task.dispatch({ type: "inspected", isSuspended: activity?.isSuspended ?? false });
}
