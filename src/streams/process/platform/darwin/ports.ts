import type { ListeningSocket } from "../posix/inspector.ts";
import { send } from "../posix/signals.ts";
import { listing } from "./listing.ts";

type Socket = Omit<ListeningSocket, "isOpen">;

const LISTENING = ["-nPw", "-a", "-iTCP", "-sTCP:LISTEN", "-Fpfn"];
/** `lsof` is slow, so all servers share one listing for this long. A server that dies is still noticed at once. */
const LISTING_LIFE_MS = 10_000;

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

let shared: { at: number; sockets: Promise<Socket[]> } | undefined;

async function isOpen({ pid, port }: Socket, foundAt: number): Promise<boolean> {
  if (!send(pid, 0)) return false;
  if (!shared || Date.now() - shared.at > LISTING_LIFE_MS) {
    shared = { at: Date.now(), sockets: listing("lsof", LISTENING).then(parseSockets) };
  }
  return shared.at < foundAt || (await shared.sockets).some((other) => other.pid === pid && other.port === port);
}

export async function listeningSockets(pids: readonly number[]): Promise<ListeningSocket[]> {
  const sockets = parseSockets(await listing("lsof", [...LISTENING, "-p", pids.join(",")]));
  const foundAt = Date.now();
  return sockets.map((socket) => ({ ...socket, isOpen: () => isOpen(socket, foundAt) }));
}
