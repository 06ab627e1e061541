import { setTimeout as sleep } from "node:timers/promises";

/** Resolves with the first truthy value of `probe`, or throws after `ms`. */
export async function until<T>(probe: () => T | Promise<T>, what: string | (() => string), ms = 30_000) {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(3)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up after ${ms} ms waiting for ${typeof what === "string" ? what : what()}`);
}
