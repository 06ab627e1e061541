import { execFile } from "node:child_process";
import { promisify } from "node:util";

export async function redis(...args) {
  const { stdout } = await promisify(execFile)("redis-cli", ["-p", process.env.PORT_DB, ...args]);
  return stdout.trim();
}
