import { execFile } from "node:child_process";
import { promisify } from "node:util";

const MOST_BYTES = 8 * 2 ** 20;

/**
 * The files of the repository that holds `cwd`, relative to `cwd`, without the ignored ones. Each maps to whether git
 * tracks it. Rejects outside a repository, and with no git.
 */
export async function gitFiles(cwd: string, signal: AbortSignal): Promise<Map<string, boolean>> {
  // A repository's own configuration could name a program to run as its file monitor.
  const args = "-c core.fsmonitor=false ls-files -z -t --cached --others --exclude-standard :/".split(" ");
  const { stdout } = await promisify(execFile)("git", args, { cwd, signal, maxBuffer: MOST_BYTES, windowsHide: true });
  return new Map(stdout.split("\0").flatMap((entry) => (entry ? [[entry.slice(2), entry[0] !== "?"]] : [])));
}
