import { randomBytes } from "node:crypto";
import { linkedEndRecords } from "../end-records.ts";
import type { Launch, System } from "../system.ts";
import { guardFor } from "./guard.ts";
import type { TableScript } from "./guard-script.ts";
import { holdersOf } from "./listeners.ts";
import { PosixProcessTree, type TreeAccess } from "./process-tree.ts";
import { detachedScript, relayScript, terminalScript } from "./scripts.ts";
import { shellRunning, withoutTerminals, wrapperEnvironment, wrapperNames } from "./shell.ts";
import { shellProgram } from "./shell-program.ts";
import { asWrapper, type IdleShell, spawnShell } from "./wrapper.ts";

/** What one Unix adds to the parts that all share. */
interface Unix extends TreeAccess, Pick<System, "livenessTicks" | "terminalLineBytes"> {
  /** Shell text that runs first in every wrapper, as to give its processes a second mark beside the environment variable. */
  setupScript(nonce: string): string;
  readonly tableScript: TableScript;
  /** The shells that do not replace themselves with the program in `cd folder && program`. */
  readonly oldShells: readonly string[];
  /** Keeps a shell ready to be the next foreground command's wrapper. */
  readonly standby?: {
    take(launch: Launch): Promise<{ shell: IdleShell; setup: string } | undefined>;
    expect(count: number): void;
    dismiss(): void;
  };
}

const forWrapper = (launch: Launch): Launch => ({ ...launch, env: wrapperEnvironment(launch.env) });

export function posixSystem(unix: Unix): System {
  return {
    shellProgram: (plan, request) => shellProgram(plan, request, unix.oldShells.includes(plan.shell[0])),
    async startWrapper(given) {
      const launch = forWrapper(given);
      const { detach, log } = launch;
      const token = randomBytes(8).toString("hex");
      const body = detach ? detachedScript(launch, token, detach) : relayScript(launch, token);
      const script = `${unix.setupScript(log.nonce)}\n${body}`;
      const ready = launch.isForeground ? await unix.standby?.take(launch) : undefined;
      if (ready) return { ...asWrapper(ready.shell, `${ready.setup}\n${script}`, token, launch), wasKeptReady: true };
      return asWrapper(await spawnShell(launch, log.fd), script, token, launch);
    },
    terminalProgram(given, token) {
      const launch = forWrapper(given);
      const script = `${unix.setupScript(launch.log.nonce)}\n${terminalScript(launch, token)}`;
      return shellRunning(script, wrapperNames(launch), launch.env);
    },
    isolated: withoutTerminals,
    identify: (pid) => unix.inspector.find(pid),
    openPorts: unix.inspector.openPorts,
    holdersOf: (port) => holdersOf(port, unix.inspector),
    livenessTicks: unix.livenessTicks,
    tree: (root) => new PosixProcessTree(root, unix),
    guard: (pid, launch) => guardFor(unix.tableScript).add(pid, launch),
    endRecords: linkedEndRecords,
    nativePath: (path) => path,
    terminalLineBytes: unix.terminalLineBytes,
    expectCommands: (count) => unix.standby?.expect(count),
    dispose: () => unix.standby?.dismiss(),
  };
}
