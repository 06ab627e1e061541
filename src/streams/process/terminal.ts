import type { IPty, spawn as spawnPty } from "@lydell/node-pty";
import { ReplaySubject } from "rxjs";
import { messageOf } from "../errors.ts";
import { marker } from "../log/markers.ts";
import { outcomeOf, signalName, supervise } from "./child.ts";
import type { Execution, ExecutionEvent, Launch } from "./execution.ts";
import { guard } from "./guard.ts";
import { logWriter, superviseStandIn } from "./pump.ts";
import { DEFAULT_SIZE, Screen } from "./screen.ts";
import { descriptorSink, type Sink, TerminalInput } from "./terminal-input.ts";
import { shellRunning, terminalMasters, terminalScript } from "./wrapper.ts";

export type PtySpawn = typeof spawnPty;

/** The program is held back while this much of its output waits to be drawn. */
const MAX_UNDRAWN_BYTES = 256 * 1024;
/** A program that floods queries and never reads gets no more answers past this. */
const MAX_REPLY_BACKLOG = 64 * 1024;

/** What node-pty's Unix terminal has beyond its declared type. */
interface UnixPty extends IPty {
  readonly fd: number;
  on(event: "error" | "close", listener: (error?: unknown) => void): void;
}

async function loadPty(): Promise<PtySpawn> {
  try {
    return (await import("@lydell/node-pty")).default.spawn;
  } catch (error) {
    const cause = messageOf(error).split("\n")[0];
    throw new Error(`stdin "pty" needs @lydell/node-pty, which did not load: ${cause}. stdin "pipe" works without it.`);
  }
}

/** Runs a command in a pseudo-terminal. A provider's `standIn` for node-pty's `spawn` runs it with no wrapper. */
export async function runInTerminal(launch: Launch, standIn?: PtySpawn): Promise<Execution> {
  const spawn = standIn ?? (await loadPty());
  const { Terminal } = (await import("@xterm/headless")).default;
  const { COLUMNS: _columns, LINES: _lines, ...inherited } = launch.env;
  const { argv, env } = standIn ? launch : shellRunning(terminalScript(launch), "pi-bg-task", inherited);
  guard.pipe(launch.absorb); // started first, so that it does not inherit the terminal
  const { columns: cols, rows } = DEFAULT_SIZE;
  const options = { name: "xterm-256color", cols, rows, cwd: launch.cwd, env, encoding: null };
  const pty = spawn(argv[0], argv.slice(1), options) as UnixPty;

  const events = new ReplaySubject<ExecutionEvent>();
  const log = logWriter(launch.logFd, events);
  const standInSink: Sink = (bytes) => {
    pty.write(bytes.toString());
    return bytes.length;
  };
  const input = new TerminalInput(standIn ? standInSink : descriptorSink(pty.fd));
  let reported = false;
  let exited = false;
  let undrawn = 0;

  const screen = new Screen(Terminal, {
    onReply(text) {
      if (input.backlog < MAX_REPLY_BACKLOG) input.write(text);
    },
    onResize(columns, rows) {
      if (input.open) pty.resize(columns, rows);
    },
    onExitMarker(text) {
      const head = `${marker("EXIT", launch.nonce)}:`;
      if (!text.startsWith(head)) return;
      reported = true;
      events.next({ type: "exit", outcome: { kind: "exited", code: Number(text.slice(head.length)) } });
      if (!exited) pty.kill("SIGKILL");
    },
  });

  if (!standIn) {
    terminalMasters.add(pty.fd);
    // The library throws a read error unless someone else listens too.
    pty.on("error", () => {});
    pty.on("close", () => {
      input.close();
      terminalMasters.delete(pty.fd);
    });
  }
  pty.onData((data: string | Buffer) => {
    const bytes = typeof data === "string" ? Buffer.from(data) : data;
    log.write(bytes);
    undrawn += bytes.length;
    if (undrawn > MAX_UNDRAWN_BYTES) pty.pause?.();
    screen.write(bytes, () => {
      undrawn -= bytes.length;
      if (undrawn < MAX_UNDRAWN_BYTES / 2) pty.resume?.();
    });
  });
  pty.onExit(({ exitCode, signal }) => {
    exited = true;
    input.close();
    log.close();
    screen.finish(() => {
      const name = signalName(signal ?? 0) ?? null;
      if (!reported) events.next({ type: "exit", outcome: outcomeOf(exitCode, name), ...(name && { signal: name }) });
      events.next({ type: "closed" });
      events.complete();
    });
  });

  const supervision = standIn
    ? superviseStandIn((name) => pty.kill(name), events)
    : supervise(pty.pid, () => exited, launch);
  return { ...supervision, events: events.asObservable(), input, screen };
}
