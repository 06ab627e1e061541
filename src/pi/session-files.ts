// What a session does with the state folder as it starts. Loaded at start-up, so nothing here imports rxjs.
import { existsSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { claimFolder, FOLLOW_SUFFIX } from "../engine/store/folders.ts";
import { logError } from "./debug.ts";
import { loadRest } from "./load-rest.ts";

const CLEAN_UP_DELAY_MS = 300;
const CLEAN_UP_AT_END_MS = 100;

/** A resumed session's folder is claimed at once, so that no other Pi sweeps it. Says if it follows detached tasks. */
export function reopenFolder(folder: string): boolean {
  try {
    if (!existsSync(folder)) return false;
    claimFolder(folder);
    return readdirSync(folder).some((name) => name.endsWith(FOLLOW_SUFFIX));
  } catch (error) {
    logError("session folder", error);
    return false;
  }
}

/** Sweeps once start-up is over. If the session ends first, it sweeps then, but only for a moment. */
export async function scheduleCleanUp(root: string, ending: AbortSignal): Promise<void> {
  if (!existsSync(root)) return;
  await sleep(CLEAN_UP_DELAY_MS, undefined, { ref: false, signal: ending }).catch(() => {});
  const { cleanUp } = await loadRest();
  const overtime = new AbortController();
  const limit = (): void => void sleep(CLEAN_UP_AT_END_MS, undefined, { ref: false }).then(() => overtime.abort());
  if (ending.aborted) limit();
  else ending.addEventListener("abort", limit);
  await cleanUp(root, overtime.signal);
}
