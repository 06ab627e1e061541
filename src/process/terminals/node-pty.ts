import type { IPty } from "@lydell/node-pty";
import { messageOf } from "../../streams/errors.ts";
import { signalName } from "../execution.ts";
import type { PtySpawn } from "../providers.ts";
import { DEFAULT_SIZE } from "../screen.ts";
import { type OpenPty, type Pty, type PtyListener, TERMINAL_NAME, terminalMasters, writeWhatFits } from "./pty.ts";

/** What node-pty's Unix terminal has beyond its declared type. */
interface UnixPty extends IPty {
  readonly fd: number;
  on(event: "error" | "close", listener: (error?: unknown) => void): void;
}

function ownMaster(pty: UnixPty, listener: PtyListener): Pick<Pty, "write"> {
  terminalMasters.add(pty.fd);
  // The library throws a read error unless someone else listens too.
  pty.on("error", () => {});
  pty.on("close", () => {
    listener.onClose();
    terminalMasters.delete(pty.fd);
  });
  // The library's own write spins while the terminal is full.
  return { write: (bytes) => writeWhatFits(pty.fd, bytes) };
}

/** Terminals from node-pty's `spawn`, or from a provider's stand-in for it, which has no descriptor. */
export const ptyOver =
  (spawn: PtySpawn, { hasDescriptor }: { hasDescriptor: boolean }): OpenPty =>
  ({ argv, env }, cwd, listener) => {
    const { columns: cols, rows } = DEFAULT_SIZE;
    const pty = spawn(argv[0], argv.slice(1), { name: TERMINAL_NAME, cols, rows, cwd, env, encoding: null });
    pty.onData((data: string | Buffer) => listener.onData(typeof data === "string" ? Buffer.from(data) : data));
    pty.onExit(({ exitCode, signal }) => listener.onExit(exitCode, signalName(signal ?? 0) ?? null));
    return {
      pid: pty.pid,
      write(bytes) {
        pty.write(bytes.toString());
        return bytes.length;
      },
      resize: (columns, rows) => pty.resize(columns, rows),
      kill: (signal) => pty.kill(signal),
      pause: () => pty.pause?.(),
      resume: () => pty.resume?.(),
      ...(hasDescriptor && ownMaster(pty as UnixPty, listener)),
    };
  };

export async function loadNodePty(): Promise<PtySpawn> {
  try {
    return (await import("@lydell/node-pty")).default.spawn;
  } catch (error) {
    const cause = messageOf(error).split("\n")[0];
    throw new Error(`stdin "pty" needs @lydell/node-pty, which did not load: ${cause}. stdin "pipe" works without it.`);
  }
}
