import { readlinkSync } from "node:fs";
import { readdir, readFile, readlink } from "node:fs/promises";
import type { ListeningSocket } from "../posix/inspector.ts";
import { pidsAbove } from "./table.ts";

const LISTEN = "0A";

// A process may end, or close a descriptor, while it is being read.
const inodeAt = async (pid: number, fd: number): Promise<string | undefined> =>
  /^socket:\[(\d+)\]$/.exec(await readlink(`/proc/${pid}/fd/${fd}`).catch(() => ""))?.[1];

/** It is asked twice a second for each server, and a trip through the thread pool would cost more than the answer. */
function stillHolds(pid: number, fd: number, inode: string): boolean {
  try {
    return readlinkSync(`/proc/${pid}/fd/${fd}`) === `socket:[${inode}]`;
  } catch {
    return false;
  }
}

async function socketsOf(pid: number): Promise<{ pid: number; fd: number; inode: string }[]> {
  const fds = (await readdir(`/proc/${pid}/fd`).catch(() => [])).map(Number);
  const open = await Promise.all(fds.map(async (fd) => ({ pid, fd, inode: (await inodeAt(pid, fd)) ?? "" })));
  return open.filter(({ inode }) => inode !== "");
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

export const openPorts = async (): Promise<number[]> => (await listeners()).map(({ port }) => port);

export async function listeningSockets(pids: readonly number[] = pidsAbove(0)): Promise<ListeningSocket[]> {
  const sockets = (await Promise.all(pids.map(socketsOf))).flat();
  if (sockets.length === 0) return [];
  const ports = new Map((await listeners()).map(({ inode, port }) => [inode, port]));
  return sockets.flatMap(({ pid, fd, inode }) => {
    const port = ports.get(inode);
    return port === undefined ? [] : { pid, fd, port, isOpen: async () => stillHolds(pid, fd, inode) };
  });
}
