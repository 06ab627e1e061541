import type { SessionContext } from "../context.ts";
import type { Starter } from "../starting/starter.ts";
import type { LogFolder } from "../store/log-folder.ts";
import type { SupervisedTasks } from "../supervised-tasks.ts";
import { isAlive } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { stopAtSessionEnd } from "./stop.ts";

/** Stops all but the detached tasks, and puts the logs away. Resolves to the listed tasks that it had to stop. */
export async function closeSession(
  context: SessionContext,
  folder: LogFolder,
  supervised: SupervisedTasks,
  starter: Starter,
): Promise<Task[]> {
  await starter.startsSettled();
  context.platform.dispose();
  context.debug("session-end", { session: context.sessionId, running: context.tasks.running.length });
  const attached = supervised.all.filter(({ poolId }) => !poolId);
  const alreadyGone = await stopAtSessionEnd(context, attached);

  supervised.stop();
  for (const task of attached) starter.discard(task);
  for (const task of context.tasks.known) if (!task.poolId) folder.archive(task.log);
  await folder.close();
  supervised.complete();
  return attached.filter((task) => task.isListed && (!alreadyGone.has(task) || isAlive(task.state)));
}
