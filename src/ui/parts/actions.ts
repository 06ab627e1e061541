import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type KillSignal, killTask, type Task } from "../../engine/index.ts";
import { killWords, label } from "../../wording/task.ts";
import type { UiContext } from "../context.ts";
import type { ListItem } from "./list-item.ts";

/** Another session's task is adopted first, since the engine acts only on its own tasks. */
async function ownTask({ engine }: UiContext, { id, task }: ListItem): Promise<Task> {
  const owned = task ?? (await engine.adopt(id));
  if (!owned) throw new Error(`${id} is no longer there.`);
  return owned;
}

export async function killForUser(context: UiContext, item: ListItem, signal?: KillSignal): Promise<string> {
  const task = await ownTask(context, item);
  return killWords(task, await killTask(context.engine, task, "killed by user", signal));
}

export const restartItem = async (context: UiContext, item: ListItem, ctx: ExtensionContext): Promise<Task> =>
  context.restart(await ownTask(context, item), ctx);

export async function restartForUser(context: UiContext, item: ListItem, ctx: ExtensionContext): Promise<string> {
  return `Restarted ${item.id} as ${label(await restartItem(context, item, ctx))}.`;
}

export async function adoptForUser(context: UiContext, item: ListItem): Promise<string> {
  return `Adopted ${item.id} as ${label(await ownTask(context, item))}.`;
}
