import { existsSync, readdirSync, readFileSync } from "node:fs";
import { open, readdir, readlink } from "node:fs/promises";
import { constants, uptime } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { codeOf, isGone } from "../../../streams/errors.ts";
import type { ProcessInfo } from "../posix/inspector.ts";

const PROCESSES_PER_TURN = 200;
const SMALL_FILE_BYTES = 8192;
const SHORT_RUN = 128;
const CLOCK_TICKS_PER_SECOND = 100;
const TSTP_BIT = 1 << (constants.signals.SIGTSTP - 1);

let bootId: string | undefined;

const bootTime = (): number => Date.now() - 1000 * uptime();

export function readProcess(pid: number, bootedAt = bootTime()): ProcessInfo | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  } catch (error) {
    if (isGone(error) || codeOf(error) === "EACCES" || codeOf(error) === "EPERM") return undefined;
    throw error;
  }
  const nameEnd = stat.lastIndexOf(")");
  const [state, ...fields] = stat.slice(nameEnd + 2).split(" ");
  const field = (number: number): number => Number(fields[number - 4]); // numbered as in proc(5)
  const isZombie = state === "X" || (state === "Z" && field(20) <= 1);
  if (nameEnd < 0 || isZombie) return undefined;
  bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
  return {
    pid,
    parent: field(4),
    group: field(5),
    session: field(6),
    start: `${bootId}/${field(22)}`,
    startedAt: bootedAt + (1000 * field(22)) / CLOCK_TICKS_PER_SECOND,
    cpuSeconds: (field(14) + field(15) + field(16) + field(17)) / CLOCK_TICKS_PER_SECOND,
    isStopped: state === "T",
    isRunnable: state === "R",
    handlesTstp: ((field(33) | field(34)) & TSTP_BIT) !== 0,
    name: stat.slice(stat.indexOf("(") + 1, nameEnd),
  };
}

export const pidsAbove = (least: number): number[] =>
  readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > least);

/** Listing /proc is slow, so a short run of pids is tried one by one. */
function pidsSince(first: number): number[] {
  const count = Number(readFileSync("/proc/loadavg", "latin1").split(" ")[4]) - first;
  if (!(count > 0)) return pidsAbove(0); // the pids have gone round
  if (count > SHORT_RUN) return pidsAbove(first);
  return Array.from({ length: count }, (_, index) => first + 1 + index).filter((pid) => existsSync(`/proc/${pid}`));
}

async function scanProcfs(pids: readonly number[]): Promise<ProcessInfo[]> {
  const table: ProcessInfo[] = [];
  const bootedAt = bootTime();
  for (const [index, pid] of pids.entries()) {
    if (index % PROCESSES_PER_TURN === PROCESSES_PER_TURN - 1) await nextTurn();
    const proc = readProcess(pid, bootedAt);
    if (proc) table.push(proc);
  }
  return table;
}

export const allProcesses = (): Promise<ProcessInfo[]> => scanProcfs(pidsAbove(0));

export const youngerThan = (pid: number): Promise<ProcessInfo[]> => scanProcfs(pidsSince(pid));

/** `readFile` would take 64 KiB for each of these small files, and a look for leftovers reads hundreds. */
async function readSmall(path: string): Promise<string> {
  const file = await open(path);
  try {
    const buffer = Buffer.allocUnsafe(SMALL_FILE_BYTES);
    for (let text = ""; ; ) {
      const { bytesRead } = await file.read(buffer);
      if (bytesRead === 0) return text;
      text += buffer.toString("latin1", 0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

// Other users' processes, and those that have just gone, read as empty.
export const readProc = (pid: number, file: string): Promise<string> =>
  readSmall(`/proc/${pid}/${file}`).catch(() => "");

export const folderOf = async (pid: number): Promise<string | undefined> =>
  (await readlink(`/proc/${pid}/cwd`).catch(() => undefined))?.replace(/ \(deleted\)$/, "");

/** It is inside `read(0, …)`, which is call 0 on x64 and 63 on ARM, or its event loop waits for descriptor 0. */
export async function readsInput({ pid }: ProcessInfo): Promise<boolean> {
  if (/^(0|63) 0x0 /.test(await readProc(pid, "syscall"))) return true;
  for (const fd of await readdir(`/proc/${pid}/fdinfo`).catch(() => [])) {
    if (/^tfd: +0 /m.test(await readProc(pid, `fdinfo/${fd}`))) return true;
  }
  return false;
}
