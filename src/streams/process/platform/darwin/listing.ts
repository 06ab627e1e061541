import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs `ps` or `lsof`, which exit with 1 when they find nothing. */
export async function listing(program: string, args: string[]): Promise<string> {
  const env = { PATH: `${process.env.PATH}:/bin:/usr/sbin`, LC_ALL: "C", TZ: "UTC" };
  try {
    return (await promisify(execFile)(program, args, { env, cwd: "/", maxBuffer: 256 * 2 ** 20 })).stdout;
  } catch (error) {
    if ((error as { code?: unknown }).code === 1) return (error as { stdout: string }).stdout;
    throw error;
  }
}
