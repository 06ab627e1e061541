import type { Listener } from "../../execution.ts";
import type { PortHolder } from "../platform.ts";
import { listenersOf } from "../posix/listeners.ts";
import { openCheck, type Socket } from "../slow-sockets.ts";
import { listingOf } from "./programs.ts";
import { ancestorsOf, readTable, type WindowsProcess } from "./table.ts";

/** The state is named in the system's language, so a listening socket is known by having no peer. */
export function parseSockets(text: string): Socket[] {
  const rows = text.matchAll(/^ *TCP +\S+:(\d+) +(?:0\.0\.0\.0|\[::\]):0 .* (\d+) *$/gm);
  return [...rows].map(([, port, pid]) => ({ pid: Number(pid), port: Number(port) }));
}

const readSockets = listingOf("netstat.exe", ["-ano"], parseSockets);

const isOpen = openCheck(readSockets);

export const openPorts = async (): Promise<number[]> => (await readSockets()).map(({ port }) => port);

export async function holdersOf(port: number, sockets = readSockets, processes = readTable): Promise<PortHolder[]> {
  const [all, table] = await Promise.all([sockets(), processes()]);
  const foundAt = Date.now();
  return all
    .filter((socket) => socket.port === port)
    .map((socket) => {
      const { pid } = socket;
      const { name = "", commandLine = "" } = table.find((row) => row.pid === pid) ?? {};
      const lineage = [pid, ...ancestorsOf(table, pid)];
      const command = commandLine || name;
      return { pid, name, command, folder: undefined, lineage, nonces: [], isOpen: () => isOpen(socket, foundAt) };
    });
}

/** Finds one command's listeners. Its `processes` are slow to list, so they are asked for only when a socket is new. */
export function listenerFinder(
  processes: () => Promise<WindowsProcess[]>,
  sockets: () => Promise<Socket[]> = readSockets,
): () => Promise<Listener[]> {
  const keyOf = ({ pid, port }: Socket): string => `${pid}:${port}`;
  let owners = new Map<string, WindowsProcess | undefined>();
  return async () => {
    const all = await sockets();
    const foundAt = Date.now();
    if (!all.every((socket) => owners.has(keyOf(socket)))) {
      const own = await processes();
      owners = new Map(all.map((socket) => [keyOf(socket), own.find(({ pid }) => pid === socket.pid)]));
    }
    const ours = all.filter((socket) => owners.get(keyOf(socket)));
    return listenersOf(
      ours.map(({ pid }) => pid),
      {
        listeningSockets: async () =>
          ours.map((socket) => ({ ...socket, fd: 0, isOpen: () => isOpen(socket, foundAt) })),
        argumentsOf: async (pid) => [...owners.values()].find((row) => row?.pid === pid)?.commandLine ?? "",
        environmentOf: async () => "",
        folderOf: async () => undefined,
      },
    );
  };
}
