import { readdirSync, readlinkSync } from "node:fs";
import { firstWithin } from "../../streams/time.ts";
import { DEFAULT_SIZE } from "../screen.ts";
import { type OpenPty, TERMINAL_NAME, writeWhatFits } from "./pty.ts";

/** How long after the exit the terminal stays open, if something that was left running still holds it. */
const LAST_OUTPUT_MS = 200;

/** What we use of the result of `Bun.spawn`. */
interface Subprocess {
  readonly pid: number;
  readonly exited: Promise<unknown>;
  readonly exitCode: number | null;
  readonly signalCode: NodeJS.Signals | null;
  readonly terminal: {
    readonly closed: boolean;
    write(bytes: Uint8Array): void;
    resize(columns: number, rows: number): void;
    unref(): void;
    close(): void;
  };
  kill(signal: NodeJS.Signals): void;
  unref(): void;
}

declare const Bun: { Terminal?: unknown; spawn(argv: readonly string[], options: object): Subprocess };

/** Pi's descriptors for terminals' masters, on a system that shows what a descriptor is. */
function openMasters(): number[] {
  return readdirSync("/dev/fd")
    .map(Number)
    .filter((fd) => {
      try {
        return readlinkSync(`/dev/fd/${fd}`).endsWith("/ptmx");
      } catch {
        return false;
      }
    });
}

/** Bun's own terminals, since node-pty reads nothing there. They cannot hold output back. */
export const openBunPty: OpenPty = ({ argv, env }, cwd, listener) => {
  if (!Bun.Terminal) {
    throw new Error(`stdin "pty" needs a Pi built with a newer Bun than ${process.versions.bun}. stdin "pipe" works.`);
  }
  const drained = Promise.withResolvers<void>();
  const otherMasters = openMasters();
  const child = Bun.spawn(argv, {
    cwd,
    env: { ...env, PWD: cwd, TERM: TERMINAL_NAME },
    terminal: {
      name: TERMINAL_NAME,
      cols: DEFAULT_SIZE.columns,
      rows: DEFAULT_SIZE.rows,
      data: (_terminal: unknown, bytes: Uint8Array) => listener.onData(Buffer.from(bytes)),
      exit() {
        listener.onClose();
        drained.resolve();
      },
    },
  });
  // Bun's own write takes everything, and never tells how much the program has yet to read.
  const master = openMasters().find((fd) => !otherMasters.includes(fd));
  const { terminal } = child;
  child.unref();
  terminal.unref();
  void child.exited.then(async () => {
    await firstWithin(LAST_OUTPUT_MS, drained.promise);
    terminal.close();
    listener.onExit(child.exitCode, child.signalCode);
  });
  return {
    pid: child.pid,
    write(bytes) {
      if (terminal.closed) return bytes.length;
      if (master !== undefined) return writeWhatFits(master, bytes);
      terminal.write(bytes);
      return bytes.length;
    },
    resize: (columns, rows) => terminal.closed || terminal.resize(columns, rows),
    kill: (signal) => child.kill(signal),
    pause() {},
    resume() {},
  };
};
