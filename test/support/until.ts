import { setTimeout as sleep } from "node:timers/promises";
import { isWindows } from "./windows-home.ts";

/** Under Wine, starting a process takes several times as long. */
const SLOWNESS = isWindows ? 5 : 1;

/** Resolves with the first truthy value of `probe`, or throws after `ms`. */
export async function until<T>(probe: () => T | Promise<T>, what: string | (() => string), ms = 30_000) {
  for (const deadline = Date.now() + ms * SLOWNESS; Date.now() < deadline; await sleep(3 * SLOWNESS ** 2)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up after ${ms * SLOWNESS} ms waiting for ${typeof what === "string" ? what : what()}`);
}
