import type { Launch, System, Wrapper } from "../system.ts";
import { endRecords } from "./end-record.ts";
import { guard } from "./guard.ts";
import { PosixProcessTree, type TreeAccess } from "./process-tree.ts";
import { detachedScript, relayScript, terminalScript, withoutTerminals, wrapperProgram } from "./scripts.ts";
import { shellProgram } from "./shell-program.ts";
import { spawnWrapper } from "./wrapper.ts";

/** What one Unix adds to the parts that all share. */
export interface Unix extends TreeAccess, Pick<System, "livenessTicks" | "terminalLineBytes"> {
  /** Shell text that gives a task's processes a second mark, beside the environment variable. */
  tagScript(nonce: string): string;
  /** Keeps a shell ready to be the next foreground command's wrapper. */
  readonly standby?: { take(script: string, launch: Launch): Promise<Wrapper | undefined>; dismiss(): void };
}

export function posixSystem(unix: Unix): System {
  const withTag = (script: string, { log }: Launch): string => `${unix.tagScript(log.nonce)}\n${script}`;
  return {
    shellProgram,
    async startWrapper(launch) {
      const script = withTag(launch.detach ? detachedScript(launch, launch.detach) : relayScript(launch), launch);
      const isPlain = launch.isForeground && launch.input === "none";
      return (isPlain && (await unix.standby?.take(script, launch))) || spawnWrapper(script, launch);
    },
    terminalProgram: (launch) => wrapperProgram(withTag(terminalScript(launch), launch), launch),
    isolated: withoutTerminals,
    identify: (pid) => unix.inspector.find(pid),
    livenessTicks: unix.livenessTicks,
    tree: (root) => new PosixProcessTree(root, unix),
    guard(pid, { logError }) {
      guard.add(pid, logError);
      return { enforceDeadline() {}, release: () => guard.remove(pid) };
    },
    endRecords,
    terminalLineBytes: unix.terminalLineBytes,
    dispose: () => unix.standby?.dismiss(),
  };
}
