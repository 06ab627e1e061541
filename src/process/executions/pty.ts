import { randomBytes } from "node:crypto";
import { type Execution, exitOf } from "../execution.ts";
import type { Launch, System } from "../platform/system.ts";
import type { PtySpawn } from "../providers.ts";
import { EXIT_OSC, Screen } from "../screen.ts";
import { openBunPty } from "../terminals/bun-pty.ts";
import { loadNodePty, ptyOver } from "../terminals/node-pty.ts";
import type { OpenPty } from "../terminals/pty.ts";
import { screenFeed } from "../terminals/screen-feed.ts";
import { TerminalInput } from "../terminals/terminal-input.ts";
import { ExitLatch } from "./exit-latch.ts";
import { logWriter } from "./log-writer.ts";
import { superviseChild, superviseStandIn } from "./supervision.ts";

/** A program that floods queries and never reads gets no more answers past this. */
const MAX_REPLY_BACKLOG = 64 * 1024;

async function ptyLibrary(system: System, standIn: PtySpawn | undefined): Promise<OpenPty> {
  if (standIn) return ptyOver(standIn, { hasDescriptor: false });
  if (process.versions.bun) return openBunPty;
  const spawn = await loadNodePty();
  return system.ptyOver?.(spawn) ?? ptyOver(spawn, { hasDescriptor: true });
}

/** Runs a command in a pseudo-terminal. A provider's `standIn` for node-pty's `spawn` runs it with no wrapper. */
export async function runInTerminal(system: System, launch: Launch, standIn?: PtySpawn): Promise<Execution> {
  const open = await ptyLibrary(system, standIn);
  const { Terminal } = (await import("@xterm/headless")).default;
  const { COLUMNS: _columns, LINES: _lines, ...inherited } = launch.env;
  // Unlike the nonce, it is not in the command's environment, so no output can pass for the exit report.
  const token = randomBytes(8).toString("hex");
  const program = standIn ? launch : system.terminalProgram({ ...launch, env: inherited }, token);

  const latch = new ExitLatch();
  const log = logWriter(launch, latch);
  const input = new TerminalInput((bytes) => pty.write(bytes));
  let exited = false;
  const screen = new Screen(Terminal, {
    onReply(text) {
      if (input.backlog < MAX_REPLY_BACKLOG) input.write(text);
    },
    onResize(columns, rows) {
      if (input.open) pty.resize(columns, rows);
    },
    onExitMarker(text) {
      if (!text.startsWith(`${token};`)) return;
      latch.next(exitOf(Number(text.split(":").at(-1)), null));
      if (!exited) pty.kill("SIGKILL");
    },
  });

  const feed = screenFeed(
    screen,
    { pause: () => pty.pause(), resume: () => pty.resume() },
    `\x1b]${EXIT_OSC};${token}`,
  );

  // The program starts last, so that nothing above can fail and leave it running.
  const pty = await open(program, launch.cwd, {
    onData(bytes) {
      log.write(bytes);
      feed.write(bytes);
    },
    onClose: () => input.close(),
    onExit(code, signal) {
      exited = true;
      input.close();
      log.close();
      feed.flush();
      screen.finish(() => {
        latch.next(exitOf(code, signal));
        latch.complete();
      });
    },
  });
  const supervision = standIn
    ? superviseStandIn((name) => pty.kill(name), latch.events)
    : superviseChild(system, launch, { pid: pty.pid, hasExited: () => exited }, latch);
  return { ...supervision, events: latch.events, input, screen };
}
