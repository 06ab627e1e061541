import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";

const MOST_BYTES = 8 * 2 ** 20;

async function git(cwd: string, args: readonly string[], signal: AbortSignal): Promise<string> {
  const options = { cwd, signal, maxBuffer: MOST_BYTES, windowsHide: true };
  // A repository's own configuration could name a program to run as its file monitor.
  return (await promisify(execFile)("git", ["-c", "core.fsmonitor=false", ...args], options)).stdout;
}

/**
 * The files of the repository that holds `cwd`, relative to `cwd`, without the ignored ones. Each maps to whether git
 * tracks it. Rejects outside a repository, and with no git.
 */
export async function gitFiles(cwd: string, signal: AbortSignal): Promise<Map<string, boolean>> {
  const listed = await git(cwd, "ls-files -z -t --cached --others --exclude-standard :/".split(" "), signal);
  return new Map(listed.split("\0").flatMap((entry) => (entry ? [[entry.slice(2), entry[0] !== "?"]] : [])));
}

/** The lines under `cwd` that hold one of `words`, in files that git does not ignore. It rejects if there is none, too. */
export async function gitGrep(
  cwd: string,
  words: readonly string[],
  signal: AbortSignal,
): Promise<{ path: string; line: string }[]> {
  // The `--no` flags undo what a user's configuration may add to the output.
  const flags = "grep -z -I -F -w --untracked --no-color --no-line-number --no-column --no-full-name".split(" ");
  const found = await git(cwd, [...flags, ...words.flatMap((word) => ["-e", word])], signal);
  return [...found.matchAll(/([^\0]*)\0([^\n]*)\n/gy)].map(([, name = "", line = ""]) => ({
    path: resolve(cwd, name),
    line,
  }));
}
