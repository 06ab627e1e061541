import { basename } from "node:path";
import type { Footprint } from "../../execution.ts";
import type { ProcessInfo } from "../posix/inspector.ts";
import { tagOf } from "../posix/shell.ts";
import { listing } from "./listing.ts";

const COLUMNS = ["pid", "ppid", "pgid", "stat", "time", "lstart", "comm"].flatMap((name) => ["-o", `${name}=`]);

export function parseTable(text: string): ProcessInfo[] {
  return text.split("\n").flatMap((row) => {
    const [pid, parent, group, state, time = "", ...rest] = row.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    const start = rest.slice(0, 5).join(" ");
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      session: undefined,
      start,
      startedAt: Date.parse(`${start} UTC`),
      cpuSeconds: time.split(":").reduce((total, part) => total * 60 + Number.parseFloat(part), 0),
      isStopped: state.startsWith("T"),
      isRunnable: state.startsWith("R"),
      name: basename(rest.slice(5).join(" ")),
    };
  });
}

export const readTable = async (selection: string[]): Promise<ProcessInfo[]> =>
  parseTable(await listing("ps", [...selection, ...COLUMNS]));

export async function tagged(procs: readonly ProcessInfo[], nonce: string): Promise<ProcessInfo[]> {
  const rows = (await listing("ps", ["-AEww", "-o", "pid=", "-o", "args="])).split("\n");
  const pids = new Set(rows.filter((row) => row.includes(`${tagOf(nonce)}=`)).map((row) => Number.parseInt(row, 10)));
  return procs.filter(({ pid }) => pids.has(pid));
}

/** On macOS, `pcpu` is an average that forgets the past. */
export async function footprints(procs: readonly ProcessInfo[]): Promise<Footprint[]> {
  const names = new Map(procs.map(({ pid, name }) => [pid, name]));
  const rows = await listing("ps", ["-o", "pid=", "-o", "rss=", "-o", "pcpu=", "-p", [...names.keys()].join()]);
  return rows.split("\n").flatMap((row) => {
    const [pid = 0, kibibytes = 0, cpuPercent] = row.trim().split(/\s+/).map(Number);
    const name = names.get(pid);
    return name === undefined ? [] : { pid, name, memoryBytes: kibibytes * 1024, cpuPercent };
  });
}
