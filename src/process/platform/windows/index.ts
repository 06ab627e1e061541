import { NEVER } from "rxjs";
import { every, LIVENESS_MS } from "../../../streams/time.ts";
import { processWide } from "../../process-wide.ts";
import { writtenEndRecords } from "../end-records.ts";
import type { ProcessTree, System, TreeRoot } from "../system.ts";
import { conPtyOver } from "./conpty.ts";
import { holdersOf, openPorts } from "./ports.ts";
import { WindowsProcessTree } from "./process-tree.ts";
import { COMMAND_VARIABLE, shellProgram } from "./shell-program.ts";
import { askStatus, serveStatus } from "./status-pipe.ts";
import { type AttachedWrapper, startAttached, startDetached } from "./wrapper.ts";

/** A `&` that is no part of `&&`, `|&` or a redirection. */
const JOB = /(?<![&|<>])&(?![&>])/;
/** `C:/` as Git Bash, Cygwin and WSL spell it. */
const SHELL_DRIVE = /^\/(?:cygdrive\/|mnt\/)?([a-z])(?:\/|$)/i;

/** Windows, where a supervisor process does the work of the `sh` wrappers and of the guard. */
export function windows(): System {
  const attached = new Map<string, { wrapper: AttachedWrapper; startsJobs: boolean }>();

  function tree({ pid, nonce, isSame }: TreeRoot): ProcessTree {
    const own = attached.get(nonce);
    if (own) return new WindowsProcessTree(async () => own.wrapper.state(), own.startsJobs);
    return new WindowsProcessTree(async () => {
      const status = await askStatus(pid);
      if (!isSame(status?.start ?? "")) return undefined;
      // A process of ours that has no status pipe is a command in a terminal.
      return status ? status.command : { pid, hasExited: false, isOutputOpen: true };
    });
  }

  return {
    shellProgram,
    async startWrapper(launch) {
      if (launch.detach) return startDetached(launch);
      const wrapper = await startAttached(launch);
      attached.set(launch.log.nonce, { wrapper, startsJobs: JOB.test(launch.env[COMMAND_VARIABLE] ?? "") });
      return wrapper;
    },
    wrapsProviders: true,
    ptyOver: conPtyOver,
    terminalProgram: (launch) => launch,
    isolated: (argv) => argv,
    async identify(pid) {
      // Pi opens its own status pipe the first time that it needs its identity.
      if (pid === process.pid)
        return { pid, start: await processWide("windows-start/1", () => serveStatus(() => undefined)) };
      const status = await askStatus(pid);
      return status && { pid, start: status.start };
    },
    openPorts,
    holdersOf,
    livenessTicks: every(LIVENESS_MS),
    tree,
    // The supervisor guards its own commands, and a terminal's processes end when Pi's end of it closes.
    guard: (_pid, { log }) => ({
      // Nothing suspends Pi here, so its own timer will do.
      enforceDeadline() {},
      cancelDeadline() {},
      expired: NEVER,
      release() {
        attached.get(log.nonce)?.wrapper.release();
        attached.delete(log.nonce);
      },
    }),
    endRecords: writtenEndRecords,
    nativePath: (path) => path.replace(SHELL_DRIVE, "$1:/"),
    terminalLineBytes: Number.POSITIVE_INFINITY,
    dispose() {},
  };
}
