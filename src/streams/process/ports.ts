import { readdir, readFile, readlink } from "node:fs/promises";
import { HAS_PROCFS, listing } from "./table.ts";

const LISTEN = "0A";

// A process may end, or close a descriptor, while it is being read.
async function socketsOf(pid: number): Promise<string[]> {
  const fds = await readdir(`/proc/${pid}/fd`).catch(() => []);
  const targets = await Promise.all(fds.map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => "")));
  return targets.flatMap((target) => /^socket:\[(\d+)\]$/.exec(target)?.[1] ?? []);
}

async function fromProcfs(pids: readonly number[]): Promise<number[]> {
  const sockets = new Set((await Promise.all(pids.map(socketsOf))).flat());
  if (sockets.size === 0) return [];
  return (await listeners()).flatMap(({ inode, port }) => (sockets.has(inode) ? [port] : []));
}

async function readListeners(): Promise<{ inode: string; port: number }[]> {
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "latin1").catch(() => "")),
  );
  return tables
    .flatMap((table) => table.split("\n"))
    .filter((row) => row.includes(` ${LISTEN} `))
    .map((row) => row.trim().split(/\s+/))
    .filter((fields) => fields[3] === LISTEN)
    .map((fields) => ({ inode: fields[9] ?? "", port: Number.parseInt(fields[1]?.split(":")[1] ?? "", 16) }));
}

let reading: ReturnType<typeof readListeners> | undefined;

/** The kernel's tables are slow to read, so a listing of many tasks reads them once. */
function listeners(): ReturnType<typeof readListeners> {
  reading ??= readListeners().finally(() => {
    reading = undefined;
  });
  return reading;
}

/** For systems without procfs. */
export async function fromLsof(pids: readonly number[]): Promise<number[]> {
  const fields = await listing("lsof", ["-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Fn", "-p", pids.join(",")]);
  return [...fields.matchAll(/^n.*:(\d+)$/gm)].map(([, port]) => Number(port));
}

/** The TCP ports that any of `pids` listens on, in order. */
export async function listeningPorts(pids: readonly number[]): Promise<number[]> {
  if (pids.length === 0) return [];
  return [...new Set(await (HAS_PROCFS ? fromProcfs(pids) : fromLsof(pids)))].sort((a, b) => a - b);
}
