import { sweep } from "../engine/store/sweep.ts";
import { debug, debugLogPath, logError } from "./debug.ts";
import { rotate } from "./rotate.ts";

/** Rotates the debug log and removes old files. What is left when `signal` aborts waits for another session. */
export async function cleanUp(root: string, signal: AbortSignal): Promise<void> {
  const rotated = await rotate(debugLogPath()).catch((error) => logError("rotate", error));
  if (rotated) debug("rotate");
  await sweep(root, logError, signal);
}
