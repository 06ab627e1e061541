import { readlink } from "node:fs/promises";
import { basename } from "node:path";
import type { Footprint } from "../../execution.ts";
import type { ProcessInfo } from "../posix/inspector.ts";
import { readProc } from "./table.ts";

const ADJUSTMENT = "/proc/self/oom_score_adj";

/** Shell text after which the kernel, when it is out of memory, kills the command's processes before Pi. */
export const DIE_BEFORE_PI = `{ read -r _pi_oom <${ADJUSTMENT} && echo $((_pi_oom < 500 ? _pi_oom + 500 : 1000)) >${ADJUSTMENT}; } 2>/dev/null`;

/** Pss divides a shared page among its users, so forked workers add up. Another user's process shows only its VmRSS. */
async function memoryOf(pid: number): Promise<number> {
  const found =
    /^Pss:\s*(\d+)/m.exec(await readProc(pid, "smaps_rollup")) ??
    /^VmRSS:\s*(\d+)/m.exec(await readProc(pid, "status"));
  return Number(found?.[1] ?? 0) * 1024;
}

/** Node names its first thread, and so its process, `MainThread`. */
const programOf = async ({ pid, name }: ProcessInfo): Promise<string> =>
  name === "MainThread" ? basename(await readlink(`/proc/${pid}/exe`).catch(() => name)) : name;

/** One at a time, so that a large tree takes neither many descriptors nor all of Node's threads. */
export async function footprints(procs: readonly ProcessInfo[]): Promise<Footprint[]> {
  const found: Footprint[] = [];
  for (const proc of procs)
    found.push({ pid: proc.pid, name: await programOf(proc), memoryBytes: await memoryOf(proc.pid) });
  return found;
}
