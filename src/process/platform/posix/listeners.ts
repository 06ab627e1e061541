import type { Listener } from "../../execution.ts";
import type { Inspector, ListeningSocket } from "./inspector.ts";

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

type Sockets = Pick<Inspector, "listeningSockets" | "argumentsOf" | "environmentOf">;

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
  const listeners = [...Map.groupBy(sockets, ({ port }) => port)].map(([port, holders]) => ({
    port,
    isDebugger: debuggerPorts.includes(port),
    async isOpen() {
      for (const holder of holders) if (await holder.isOpen()) return true;
      return false;
    },
  }));
  return listeners.sort((a, b) => a.port - b.port);
}
