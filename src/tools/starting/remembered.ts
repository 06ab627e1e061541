import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Service, Task } from "../../engine/index.ts";
import { locationOf } from "../../engine/index.ts";
import type { ToolContext } from "../calls/call.ts";
import { dependencyOn, startTask } from "./start.ts";

/** Starts a remembered service for the person once `needs` are ready, but never in another place than before. */
export async function startService(
  context: ToolContext,
  { spec, location }: Service,
  needs: readonly Task[],
  ctx: ExtensionContext,
): Promise<Task> {
  const plan = async () => {
    const planned = await context.shell.plan(spec, ctx);
    const now = locationOf(planned);
    if (now === location) return planned;
    context.engine.dropPlan(planned);
    throw new Error(`It ran on ${location ?? "this machine"}, but commands now go to ${now ?? "this machine"}.`);
  };
  const after = needs.map((task) => dependencyOn(task.name ?? task.id, task));
  const { task, launched } = startTask(context, spec, plan, { startedBy: "user", after });
  await launched;
  return task;
}
