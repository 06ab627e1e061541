import type { Listener } from "../../execution.ts";
import { pidExists } from "../../pid.ts";
import type { PortHolder } from "../platform.ts";
import type { Inspector, ListeningSocket, ProcessInfo } from "./inspector.ts";
import { noncesIn } from "./shell.ts";

/** How debuggers are asked to listen. The group is the port, where one is given. */
const DEBUGGER_OPTIONS = [
  /--inspect(?:-brk|-wait)?(?:=(?:\S*:)?(\d+))?(?=[\s\0/]|$)/,
  /(?:-agentlib:jdwp=|-Xrunjdwp:)(?:\S*?address=(?:[^\s,]*:)?(\d+))?/,
  /\bdebugpy\b.*?--(?:listen|port)[ =](?:\S*:)?(\d+)/,
  /^\S*\bdlv (?:.*?(?:--listen|-l)[ =]\S*:(\d+))?/,
  /\brdbg\b.*?--port[ =](\d+)/,
  /\bRUBY_DEBUG_PORT=(\d+)/,
  /--remote-debugging-port=(\d+)/,
];
const OPTION_VARIABLES = /\b(?:NODE_OPTIONS|JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|RUBY_DEBUG_PORT)=[^\0]*/g;
const NODE_DEBUGGER_PORT = 9229;

type Socket = Pick<ListeningSocket, "pid" | "isOpen">;
type Sockets = Pick<Inspector, "listeningSockets" | "argumentsOf" | "environmentOf" | "folderOf">;

/** The port of the debugger in one process, if it has one. */
async function debuggerPort(pid: number, sockets: ListeningSocket[], inspector: Sockets): Promise<number | undefined> {
  const [args, environment] = await Promise.all([inspector.argumentsOf(pid), inspector.environmentOf(pid)]);
  const options = [args, ...(environment.match(OPTION_VARIABLES) ?? [])].join(" ");
  const asked = DEBUGGER_OPTIONS.map((option) => option.exec(options)).find(Boolean);
  if (!asked) return undefined;
  const port = Number(asked[1] ?? (asked[0].startsWith("--inspect") ? NODE_DEBUGGER_PORT : 0));
  // Port 0 means any. A debugger listens before the program runs, so it has the lowest descriptor.
  return port || sockets.toSorted((a, b) => a.fd - b.fd)[0]?.port;
}

export async function listenersOf(pids: readonly number[], inspector: Sockets): Promise<Listener[]> {
  const sockets = pids.length > 0 ? await inspector.listeningSockets(pids) : [];
  const owners = [...Map.groupBy(sockets, ({ pid }) => pid)];
  const debuggerPorts = await Promise.all(owners.map(([pid, own]) => debuggerPort(pid, own, inspector)));
  const onePerPort = new Map(sockets.map((socket) => [socket.port, socket]));
  const listeners = [...onePerPort.values()].map(({ port, pid }) => ({
    port,
    pid,
    isDebugger: debuggerPorts.includes(port),
    async isOpen() {
      for (const socket of sockets) if (socket.port === port && (await socket.isOpen())) return true;
      return false;
    },
    async isShared() {
      const own = sockets.filter((socket) => socket.port === port);
      const open = await Promise.all(own.map((socket) => socket.isOpen()));
      return new Set(own.filter((_, index) => open[index]).map((socket) => socket.pid)).size > 1;
    },
    folder: () => inspector.folderOf(pid),
  }));
  return listeners.sort((a, b) => a.port - b.port);
}

/** Docker's proxy belongs to root, so its socket cannot be traced to it. Its arguments name the port. */
async function dockerProxies(port: number, table: readonly ProcessInfo[], inspector: Inspector): Promise<Socket[]> {
  const proxies = table.filter(({ name }) => name === "docker-proxy");
  const commands = await Promise.all(proxies.map(({ pid }) => inspector.argumentsOf(pid)));
  return proxies
    .filter((_, index) => commands[index]?.includes(` -host-port ${port} `))
    .map(({ pid }) => ({ pid, isOpen: async () => pidExists(pid) }));
}

export async function holdersOf(port: number, inspector: Inspector): Promise<PortHolder[]> {
  const [all, table] = await Promise.all([inspector.listeningSockets(), inspector.all()]);
  const traced = all.filter((socket) => socket.port === port);
  const sockets: Socket[] = traced.length > 0 ? traced : await dockerProxies(port, table, inspector);
  const byPid = new Map(table.map((proc) => [proc.pid, proc]));
  return Promise.all(
    sockets.map(async ({ pid, isOpen }) => {
      const lineage = new Set([pid]);
      for (const member of lineage) {
        const { group = 0, session = 0, parent = 0 } = byPid.get(member) ?? {};
        for (const next of [group, session, parent]) if (next > 1) lineage.add(next);
      }
      const [command, environment, folder] = await Promise.all([
        inspector.argumentsOf(pid),
        inspector.environmentOf(pid),
        inspector.folderOf(pid),
      ]);
      const name = byPid.get(pid)?.name ?? "";
      return { pid, isOpen, name, command, folder, lineage: [...lineage], nonces: noncesIn(environment) };
    }),
  );
}
