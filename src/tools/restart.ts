import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { KillReason } from "../streams/process/execution.ts";
import { releaseControl } from "../streams/process/executions/remote.ts";
import { type KillSignal, killTask } from "../streams/task/kill.ts";
import type { Task } from "../streams/task/task.ts";
import { label } from "../streams/task/words.ts";
import type { Workbench } from "./call.ts";

export interface RestartOptions {
  readonly ctx: ExtensionContext;
  readonly reason: KillReason;
  readonly signal?: KillSignal | undefined;
}

/** Starts a task again once it is really gone, with the same name, options and watch, and in the same place. */
export async function restartTask({ session, shell }: Workbench, old: Task, options: RestartOptions): Promise<Task> {
  const spec = { ...old.spec, name: old.name };
  if (old.name && session.tasks.holderOf(old.name) !== old) session.tasks.checkNameIsFree(old.name);
  const plan = await shell.plan(spec, options.ctx);
  const route = "route" in plan ? plan.route : undefined;
  let started: Promise<Task>;
  try {
    if (route?.location !== old.location) {
      const [then, now] = [old.location, route?.location].map((location) => location ?? "this machine");
      throw new Error(`${label(old)} ran on ${then}, but commands now go to ${now}. It was left as it is.`);
    }
    const { gone, text } = await killTask(old, options.reason, options.signal);
    if (!gone) throw new Error(`${text} It was not restarted.`);
    started = session.start(spec, () => plan).task;
  } catch (error) {
    releaseControl(route?.control, session.absorb);
    throw error;
  }
  const task = await started;
  if (old.bookmark.watch) task.note({ watch: old.bookmark.watch, watchFrom: 0 });
  return task;
}
