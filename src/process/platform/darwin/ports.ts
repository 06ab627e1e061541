import { codeOf } from "../../../streams/errors.ts";
import type { ListeningSocket } from "../posix/inspector.ts";
import { openCheck } from "../slow-sockets.ts";
import { listing } from "./listing.ts";

type Socket = Omit<ListeningSocket, "isOpen">;

const LISTENING = ["-iTCP", "-sTCP:LISTEN"];
const PATIENCE_MS = 3000;
/** After it has hung, `lsof` is left alone for this long, so that nothing waits for it again. */
const REST_MS = 60_000;

let hungAt = Number.NEGATIVE_INFINITY;

/** Without `-b` it looks at every mount, and one that does not answer holds it up. */
async function lsof(selection: string[]): Promise<string> {
  if (performance.now() - hungAt < REST_MS) throw new Error("lsof does not answer");
  return listing("lsof", ["-bnPw", "-Fpfn", "-a", ...selection], PATIENCE_MS).catch((error) => {
    if (codeOf(error) === "ABORT_ERR") hungAt = performance.now();
    throw error;
  });
}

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

const allSockets = (): Promise<Socket[]> => lsof(LISTENING).then(parseSockets);

const isOpen = openCheck(allSockets);

export const openPorts = async (): Promise<number[]> => (await allSockets()).map(({ port }) => port);

/** A name that `lsof` has had to escape is not the path, and counts as unknown. */
export const folderOf = async (pid: number): Promise<string | undefined> =>
  /^n(\/[^\\^\n]*?)(?: \(deleted\))?$/m.exec(await lsof(["-d", "cwd", "-p", String(pid)]).catch(() => ""))?.[1];

export async function listeningSockets(pids?: readonly number[]): Promise<ListeningSocket[]> {
  const sockets = parseSockets(await lsof(pids ? [...LISTENING, "-p", pids.join(",")] : LISTENING));
  const foundAt = Date.now();
  return sockets.map((socket) => ({ ...socket, isOpen: () => isOpen(socket, foundAt) }));
}
