import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** A kill must not wait for ever on a listing. */
const PATIENCE_MS = 5000;

/** Runs `ps` or `lsof`, which exit with 1 and say nothing when they find nothing. */
export async function listing(program: string, args: string[]): Promise<string> {
  const env = { PATH: `${process.env.PATH}:/bin:/usr/sbin`, LC_ALL: "C", TZ: "UTC" };
  try {
    return (
      await promisify(execFile)(program, args, {
        env,
        cwd: "/",
        timeout: PATIENCE_MS,
        killSignal: "SIGKILL",
        maxBuffer: 256 * 2 ** 20,
      })
    ).stdout;
  } catch (error) {
    const { code, stdout, stderr } = error as { code?: unknown; stdout: string; stderr: string };
    if (code === 1 && (stdout !== "" || stderr === "")) return stdout;
    throw error;
  }
}
