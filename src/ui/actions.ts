import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type KillSignal, killTask, type Task } from "../streams/task/index.ts";
import { killWords, label } from "../wording/task.ts";
import type { UiContext } from "./context.ts";
import type { Listed } from "./listed.ts";

/** The right to kill another session's task comes with adopting it. */
async function ownTask({ engine }: UiContext, { id, task }: Listed): Promise<Task> {
  const owned = task ?? (await engine.adopt(id));
  if (!owned) throw new Error(`${id} is no longer there.`);
  return owned;
}

export async function killForUser(context: UiContext, item: Listed, signal?: KillSignal): Promise<string> {
  const task = await ownTask(context, item);
  return killWords(task, await killTask(context.engine, task, "killed by user", signal));
}

export async function restartForUser(context: UiContext, item: Listed, ctx: ExtensionContext): Promise<string> {
  return `Restarted ${item.id} as ${label(await context.restart(await ownTask(context, item), ctx))}.`;
}

export async function adoptForUser(context: UiContext, item: Listed): Promise<string> {
  return `Adopted ${item.id} as ${label(await ownTask(context, item))}.`;
}
