import type { Socket } from "node:net";
import type { IPty } from "@lydell/node-pty";
import { messageOf } from "../../../streams/errors.ts";
import { firstWithin } from "../../../streams/time.ts";
import type { PtySpawn } from "../../providers.ts";
import { ptyOver } from "../../terminals/node-pty.ts";
import type { OpenPty, Pty } from "../../terminals/pty.ts";

const CONNECT_PATIENCE_MS = 10_000;

/** What node-pty's Windows terminal has beyond its declared type. Its version is pinned. */
interface WindowsPty extends IPty {
  on(event: "error" | "ready_datapipe", listener: () => void): void;
  readonly _agent: { readonly inSocket: Socket; _innerPid: number; kill(): void };
}

/**
 * After an exit the library leaves a thread running, which would keep Pi from quitting. Only its `kill` ends that,
 * and would also kill whoever has the shell's pid by then, so it is made to forget the pid.
 */
function release({ _agent: agent }: WindowsPty): void {
  agent._innerPid = 0;
  agent.kill();
  agent.inSocket.destroy();
}

const noTerminal = (cause: string): Error =>
  new Error(`stdin "pty" could not get a terminal from Windows (ConPTY): ${cause}. stdin "pipe" works without one.`);

/** Terminals from node-pty's ConPTY, which starts the program only after `spawn` has returned. */
export const conPtyOver =
  (spawn: PtySpawn): OpenPty =>
  async (program, cwd, listener) => {
    const connection = Promise.withResolvers<boolean>();
    let raw!: WindowsPty;
    let pty: Pty;
    const remembering: PtySpawn = (...given) => (raw = spawn(...given) as WindowsPty);
    try {
      pty = await ptyOver(remembering, { hasDescriptor: false })(program, cwd, {
        ...listener,
        onExit(code) {
          connection.resolve(false);
          release(raw);
          listener.onExit(code, null);
        },
      });
    } catch (error) {
      throw noTerminal(messageOf(error));
    }
    // Either pipe breaks when the program ends, and an unheard error would kill Pi.
    raw.on("error", () => {});
    raw._agent.inSocket.on("error", () => {});
    raw.on("ready_datapipe", () => connection.resolve(true));
    if (!(await firstWithin(CONNECT_PATIENCE_MS, connection.promise)) || !raw.pid) {
      release(raw);
      throw noTerminal("the program did not start in it");
    }
    return {
      ...pty,
      pid: raw.pid,
      resize(columns, rows) {
        try {
          pty.resize(columns, rows);
        } catch {
          // The program has exited, which the library tells a second later.
        }
      },
    };
  };
