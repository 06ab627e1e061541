import type { ListeningSocket } from "../posix/inspector.ts";
import { openCheck } from "../slow-sockets.ts";
import { listing } from "./listing.ts";

type Socket = Omit<ListeningSocket, "isOpen">;

const LISTENING = ["-nPw", "-a", "-iTCP", "-sTCP:LISTEN", "-Fpfn"];

/** `lsof -F` gives a field a line: `p` opens a process, `f` one of its descriptors, and `n` is the address. */
export function parseSockets(text: string): Socket[] {
  return text.split(/^p/m).flatMap((process) =>
    [...process.matchAll(/^f(\d+).*\nn.*:(\d+)$/gm)].map(([, fd, port]) => ({
      pid: Number.parseInt(process, 10),
      fd: Number(fd),
      port: Number(port),
    })),
  );
}

const isOpen = openCheck(() => listing("lsof", LISTENING).then(parseSockets));

export async function listeningSockets(pids: readonly number[]): Promise<ListeningSocket[]> {
  const sockets = parseSockets(await listing("lsof", [...LISTENING, "-p", pids.join(",")]));
  const foundAt = Date.now();
  return sockets.map((socket) => ({ ...socket, isOpen: () => isOpen(socket, foundAt) }));
}
