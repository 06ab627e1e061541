import { pidExists } from "../../pid.ts";
import { type BashSession, sessionPids } from "./bash-session.ts";
import { outputOf, systemProgram } from "./programs.ts";

/** What is known of a command, which is all that its processes can be found by. */
export interface CommandState {
  /** Its shell's. Windows reuses a pid soon after the exit. */
  readonly pid: number;
  readonly hasExited: boolean;
  /** Some process can still write to its log. */
  readonly isOutputOpen: boolean;
  readonly session?: BashSession | undefined;
}

/** The processes from which all that can be found of a command descend. */
export async function rootsOf({ pid, hasExited, session }: CommandState): Promise<number[]> {
  const members = session ? await sessionPids(session, hasExited) : [];
  return [...new Set(hasExited ? members : [pid, ...members])];
}

async function killTrees(pids: readonly number[]): Promise<void> {
  if (pids.length === 0) return;
  const targets = pids.flatMap((pid) => ["/PID", String(pid)]);
  await outputOf(systemProgram("taskkill.exe"), ["/F", "/T", ...targets]).catch(() => {
    // Where a policy forbids taskkill, at least these end.
    for (const pid of pids) if (pidExists(pid)) process.kill(pid);
  });
}

/** Ends every process that can be found, and resolves to whether there was one. */
export async function killCommand({ pid, hasExited, session }: CommandState): Promise<boolean> {
  // The shell goes first, or it would start the next program of `a; b`.
  if (!hasExited) await killTrees([pid]);
  const rest = session ? await sessionPids(session, hasExited) : [];
  await killTrees(rest);
  return !hasExited || rest.length > 0;
}
