import { spawn } from "node:child_process";
import { join } from "node:path";
import { type Home, PROJECT } from "./home.ts";

const IN_PROJECT = [process.execPath, join(PROJECT, "src/cli/pi-bg.mjs")];

/** Runs `pi-bg` as another terminal of this home would. `printed` is what it has printed so far. */
export const piBgIn =
  (home: Home, { bin: [file, ...first] = IN_PROJECT, cwd = home.cwd, input = "" } = {}) =>
  (...args: string[]) => {
    const child = spawn(file, [...first, ...args], { cwd, env: home.env });
    const printed = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (chunk) => {
        printed[name] += chunk;
      });
    }
    child.stdin.on("error", () => {}).end(input);
    const done = new Promise<typeof printed & { code: number | null }>((resolve) =>
      child.on("close", (code) => resolve({ ...printed, code })),
    );
    return Object.assign(done, { printed });
  };
