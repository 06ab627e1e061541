import { randomBytes } from "node:crypto";
import type { IPty } from "@lydell/node-pty";
import { messageOf } from "../../errors.ts";
import { type Execution, outcomeOf, signalName } from "../execution.ts";
import type { Launch, System } from "../platform/system.ts";
import type { PtySpawn } from "../providers.ts";
import { DEFAULT_SIZE, Screen } from "../screen.ts";
import { terminalMasters } from "../terminal-masters.ts";
import { ExitLatch } from "./exit-latch.ts";
import { logWriter } from "./log-writer.ts";
import { superviseChild, superviseStandIn } from "./supervision.ts";
import { descriptorSink, type Sink, TerminalInput } from "./terminal-input.ts";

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
export async function runInTerminal(system: System, launch: Launch, standIn?: PtySpawn): Promise<Execution> {
  const spawn = standIn ?? (await loadPty());
  const { Terminal } = (await import("@xterm/headless")).default;
  const { COLUMNS: _columns, LINES: _lines, ...inherited } = launch.env;
  // Unlike the nonce, it is not in the command's environment, so no output can pass for the exit report.
  const token = randomBytes(8).toString("hex");
  const { argv, env } = standIn ? launch : system.terminalProgram({ ...launch, env: inherited }, token);
  const { columns: cols, rows } = DEFAULT_SIZE;
  const options = { name: "xterm-256color", cols, rows, cwd: launch.cwd, env, encoding: null };
  const pty = spawn(argv[0], argv.slice(1), options) as UnixPty;

  const latch = new ExitLatch();
  const log = logWriter(launch, latch);
  const standInSink: Sink = (bytes) => {
    pty.write(bytes.toString());
    return bytes.length;
  };
  const input = new TerminalInput(standIn ? standInSink : descriptorSink(pty.fd));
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
      if (!text.startsWith(`${token};`)) return;
      latch.next({ type: "exit", outcome: { kind: "exited", code: Number(text.split(":").at(-1)) } });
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
      latch.next({ type: "exit", outcome: outcomeOf(exitCode, name), ...(name && { signal: name }) });
      latch.complete();
    });
  });

  const supervision = standIn
    ? superviseStandIn((name) => pty.kill(name), latch.events)
    : superviseChild(system, launch, { pid: pty.pid, hasExited: () => exited }, latch);
  return { ...supervision, events: latch.events, input, screen };
}
