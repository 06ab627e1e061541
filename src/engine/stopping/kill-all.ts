import type { EngineContext } from "../context.ts";
import { portAccepts, portEndpoint } from "../probes/endpoint.ts";
import { findListeners } from "../task/inspect.ts";
import { hasName } from "../task/registry.ts";
import { isService } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import { type KillResult, type KillSignal, killTask } from "./stop.ts";

export interface Kills {
  /** In the order in which they ended. */
  readonly kills: readonly { task: Task; result: KillResult }[];
  /** The ports that they listened on, and that still accept a connection. */
  readonly openPorts: readonly number[];
}

/** Kills the tasks side by side, but each only once those that came after it are gone, and then looks at their ports. */
export async function killAll(
  context: EngineContext,
  tasks: readonly Task[],
  by: "model" | "user",
  signal?: KillSignal,
): Promise<Kills> {
  const served = tasks.filter(({ spec }) => isService(spec));
  await Promise.allSettled(served.map(findListeners));
  const ports = new Set(tasks.flatMap(({ state }) => state.ports));
  const comesAfter = ({ spec, state }: Task, other: Task): boolean =>
    [...(spec.after ?? []), ...(state.needs ?? [])].some(
      (name) => hasName(other, name) || name.toLowerCase() === other.id,
    );
  const kills: Kills["kills"][number][] = [];
  const begun = new Map<Task, Promise<unknown>>();
  function kill(task: Task, above: readonly Task[] = []): Promise<unknown> {
    // Restarts can leave two tasks that each name the other.
    const dependants = (): Task[] =>
      tasks.filter((other) => other !== task && !above.includes(other) && comesAfter(other, task));
    const done =
      begun.get(task) ??
      Promise.all(dependants().map((other) => kill(other, [...above, task]))).then(async () =>
        kills.push({ task, result: await killTask(context, task, by, signal) }),
      );
    begun.set(task, done);
    return done;
  }
  await Promise.all(tasks.map((task) => kill(task)));
  const open = await Promise.all([...ports].map(async (port) => ((await portAccepts(portEndpoint(port))) ? port : [])));
  return { kills, openPorts: open.flat() };
}
