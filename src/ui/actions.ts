import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { adopt } from "../streams/task/following.ts";
import { type KillSignal, killTask } from "../streams/task/kill.ts";
import type { Task } from "../streams/task/task.ts";
import { label } from "../streams/task/words.ts";
import type { Desk } from "./desk.ts";
import type { Listed } from "./listed.ts";

/** The right to kill another session's task comes with adopting it. */
async function ownTask({ session }: Desk, { id, task }: Listed): Promise<Task> {
  const owned = task ?? (await adopt(session, id));
  if (!owned) throw new Error(`${id} is no longer there.`);
  return owned;
}

export async function killForUser(desk: Desk, item: Listed, signal?: KillSignal): Promise<string> {
  return (await killTask(await ownTask(desk, item), "killed by user", signal)).text;
}

export async function restartForUser(desk: Desk, item: Listed, ctx: ExtensionContext): Promise<string> {
  return `Restarted ${item.id} as ${label(await desk.restart(await ownTask(desk, item), ctx))}.`;
}

export async function adoptForUser(desk: Desk, item: Listed): Promise<string> {
  return `Adopted ${item.id} as ${label(await ownTask(desk, item))}.`;
}
