import { pidExists } from "../pid.ts";

export interface Socket {
  readonly pid: number;
  readonly port: number;
}

/** All servers share one listing for this long. A server that dies is still noticed at once. */
const LISTING_LIFE_MS = 10_000;

/** Tells whether a socket that was seen at `foundAt` still listens, where it takes a slow program to `list` them. */
export function openCheck(list: () => Promise<Socket[]>): (socket: Socket, foundAt: number) => Promise<boolean> {
  let shared: { at: number; sockets: Promise<Socket[]> } | undefined;
  return async ({ pid, port }, foundAt) => {
    if (!pidExists(pid)) return false;
    if (!shared || Date.now() - shared.at > LISTING_LIFE_MS) shared = { at: Date.now(), sockets: list() };
    return shared.at < foundAt || (await shared.sockets).some((other) => other.pid === pid && other.port === port);
  };
}
