import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { unreference } from "../child.ts";

/** Another `ps` on the PATH, such as Nix's, may lack the rights to show CPU time. */
export const SYSTEM_FIRST = "/bin:/usr/sbin:";

/** Runs `ps` or `lsof`, which exit with 1 and say nothing when they find nothing. A kill must not wait for ever on one. */
export async function listing(program: string, args: string[], patienceMs = 5000): Promise<string> {
  const env = { PATH: SYSTEM_FIRST + process.env.PATH, LC_ALL: "C", TZ: "UTC" };
  // Unlike `timeout`, a signal does not wait for the end of a program that is stuck in the kernel.
  const signal = AbortSignal.timeout(patienceMs);
  const run = promisify(execFile)(program, args, { env, cwd: "/", signal, maxBuffer: 256 * 2 ** 20 });
  try {
    return (await run).stdout;
  } catch (error) {
    if (signal.aborted) run.child.kill("SIGKILL");
    unreference(run.child);
    const { code, stdout, stderr } = error as { code?: unknown; stdout: string; stderr: string };
    if (code === 1 && (stdout !== "" || stderr === "")) return stdout;
    throw error;
  }
}
