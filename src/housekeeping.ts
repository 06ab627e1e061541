import { absorb, debug, debugLogPath } from "./debug.ts";
import { rotate } from "./streams/log/rotate.ts";
import { sweep } from "./streams/task/sweep.ts";

/** The chores of a session's start. */
export async function keepHouse(root: string): Promise<void> {
  const rotated = await rotate(debugLogPath()).catch((error) => absorb("rotate", error));
  if (rotated) debug("rotate");
  await sweep(root, absorb);
}
