import { existsSync } from "node:fs";
import type { Plan } from "../../process/platform/platform.ts";
import type { EngineContext } from "../context.ts";
import { type KillResult, type KillSignal, killTask } from "../stopping/stop.ts";
import type { TaskSpec } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import { placeChange } from "./admission.ts";
import { dropPlan, type Starting } from "./launch.ts";

export interface RestartOptions {
  readonly by: "model" | "user";
  readonly signal?: KillSignal | undefined;
  readonly abort?: AbortSignal | undefined;
}

/** `refused`: the task was left as it is. `called-off`: it was killed, or that was tried, and nothing was started. */
export type Restart =
  | { readonly kind: "started"; readonly task: Task }
  | { readonly kind: "refused"; readonly why: string }
  | { readonly kind: "called-off"; readonly kill: KillResult };

/**
 * Stops a task and, once it is really gone, has `begin` start it again by a new plan for the same place. Whatever
 * would keep it from starting is checked before the kill.
 */
export async function restart(
  context: EngineContext,
  old: Task,
  spec: TaskSpec,
  { by, signal, abort }: RestartOptions,
  begin: (plan: Plan) => Starting,
): Promise<Restart> {
  const { cwd } = spec;
  if (!old.location && !existsSync(cwd))
    return { kind: "refused", why: `cannot be restarted: its folder ${cwd} does not exist` };
  const plan = await context.host.plan(spec);
  const successor = Promise.withResolvers<Task | undefined>();
  let starting: Starting | undefined;
  try {
    const why = old.execution && placeChange(old.location, plan);
    if (why) return { kind: "refused", why };
    if (abort?.aborted) throw new Error("Command aborted");
    old.successor = successor.promise;
    const kill = await killTask(context, old, by, signal);
    if (!kill.isGone || abort?.aborted) return { kind: "called-off", kill };
    starting = begin(plan);
    if (old.execution) starting.task.dependencies = old.dependencies;
  } finally {
    if (!starting) {
      old.successor = undefined;
      dropPlan(context, plan);
    }
    successor.resolve(starting?.task);
  }
  await starting.launched.catch((error) => {
    old.successor = undefined;
    throw error;
  });
  return { kind: "started", task: starting.task };
}
