import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { codeOf, isGone } from "../errors.ts";

export interface Proc {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** Unknown on macOS. */
  readonly session: number | undefined;
  /** With `pid`, the identity of a process: a reused pid has another start. */
  readonly start: string;
  readonly cpuSeconds: number;
  readonly name: string;
}

export const HAS_PROCFS = process.platform === "linux";
const PROCESSES_PER_TURN = 200;
const SHORT_RUN = 32;
const CLOCK_TICKS_PER_SECOND = 100;

let bootId: string | undefined;

function fromProcfs(pid: number): Proc | undefined {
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
    cpuSeconds: (field(14) + field(15) + field(16) + field(17)) / CLOCK_TICKS_PER_SECOND,
    name: stat.slice(stat.indexOf("(") + 1, nameEnd),
  };
}

/** Runs `ps` or `lsof`, which exit with 1 when they find nothing. */
export async function listing(program: string, args: string[]): Promise<string> {
  const env = { PATH: `${process.env.PATH}:/bin:/usr/sbin`, LC_ALL: "C", TZ: "UTC" };
  try {
    return (await promisify(execFile)(program, args, { env, cwd: "/", maxBuffer: 256 * 2 ** 20 })).stdout;
  } catch (error) {
    if ((error as { code?: unknown }).code === 1) return (error as { stdout: string }).stdout;
    throw error;
  }
}

/** The process table as `ps` gives it, for systems without procfs. */
export async function fromPs(selection: string[]): Promise<Proc[]> {
  const columns = ["pid", "ppid", "pgid", "stat", "time", "lstart", "comm"].flatMap((name) => ["-o", `${name}=`]);
  const rows = (await listing("ps", [...selection, ...columns])).split("\n");
  return rows.flatMap((row) => {
    const [pid, parent, group, state, time = "", ...rest] = row.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      session: undefined,
      start: rest.slice(0, 5).join(" "),
      cpuSeconds: time.split(":").reduce((total, part) => total * 60 + Number.parseFloat(part), 0),
      name: basename(rest.slice(5).join(" ")),
    };
  });
}

const pidsAbove = (least: number): number[] =>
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

async function scanProcfs(pids: readonly number[]): Promise<Proc[]> {
  const table: Proc[] = [];
  for (const [index, pid] of pids.entries()) {
    if (index % PROCESSES_PER_TURN === PROCESSES_PER_TURN - 1) await nextTurn();
    const proc = fromProcfs(pid);
    if (proc) table.push(proc);
  }
  return table;
}

let nextScan: Promise<Proc[]> | undefined;

/** Every live process. Callers in the same turn of the event loop share one scan. */
export function processTable(): Promise<Proc[]> {
  nextScan ??= nextTurn().then(() => {
    nextScan = undefined;
    return HAS_PROCFS ? scanProcfs(pidsAbove(0)) : fromPs(["-A"]);
  });
  return nextScan;
}

/** The few processes that are younger than `pid`, where that is cheap enough to ask after every command. */
export const processesAfter = async (pid: number): Promise<Proc[]> => (HAS_PROCFS ? scanProcfs(pidsSince(pid)) : []);

export const findProcess = async (pid: number): Promise<Proc | undefined> =>
  HAS_PROCFS ? fromProcfs(pid) : (await fromPs(["-p", String(pid)]))[0];

// Other users' processes, and those that have just gone, read as empty.
export const readProc = (pid: number, file: string): Promise<string> =>
  readFile(`/proc/${pid}/${file}`, "latin1").catch(() => "");

export const argumentsOf = (pid: number): Promise<string> =>
  HAS_PROCFS ? readProc(pid, "cmdline") : listing("ps", ["-ww", "-o", "args=", "-p", String(pid)]);
