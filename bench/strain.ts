import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Home, PROJECT } from "../test/support/home.ts";
import { CONTROLS } from "../test/support/pi.ts";
import { until } from "../test/support/until.ts";
import { residentMiB, timed } from "./measure.ts";

export const PROBED = { extensions: [PROJECT, CONTROLS, join(import.meta.dirname, "probe.ts")] };

async function ask({ home, pid }: { home: Home; pid: number }) {
  const path = join(home.root, "probe.json");
  rmSync(path, { force: true });
  process.kill(pid, "SIGUSR2");
  return JSON.parse(await until(() => existsSync(path) && readFileSync(path, "utf8"), "the probe"));
}

/** What `work` costs a Pi that was started with `PROBED`: time, the longest stall, and memory added and held. */
export async function strain(pi: { home: Home; pid: number }, work: () => unknown) {
  const { heldMiB: heldBefore } = await ask(pi);
  const before = residentMiB(pi.pid);
  const ms = await timed(work);
  const { stallMs, peakMiB, heldMiB } = await ask(pi);
  return [ms, stallMs, Math.max(0, peakMiB - before), Math.max(0, heldMiB - heldBefore)];
}
