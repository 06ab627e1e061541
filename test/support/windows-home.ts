// What a scratch home does differently on Windows.
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export const isWindows = process.platform === "win32";

/** libuv's flag for opening a file that nobody else may open, rename or delete meanwhile. */
export const EXCLUSIVE = 0x1000_0000;

function isHeld(path: string) {
  try {
    closeSync(openSync(path, "r"));
    return false;
  } catch (error) {
    return error.code === "EBUSY";
  }
}

/** Windows shows no process's environment. So every Node that starts with `env` holds a file for as long as it lives. */
export function trackNodes(root: string) {
  const [folder, script] = [join(root, "pids"), join(root, "hold.mjs")];
  mkdirSync(folder);
  writeFileSync(
    script,
    `import fs from "node:fs";
import { isMainThread } from "node:worker_threads";
if (isMainThread) {
  const path = ${JSON.stringify(folder)} + "/" + process.pid;
  fs.writeFileSync(path + ".txt", process.argv.slice(1).join(" "));
  // A look from outside has the file open for an instant.
  for (let tries = 0; tries < 1000; tries++) try { fs.openSync(path, fs.constants.O_CREAT | fs.constants.O_RDWR | ${EXCLUSIVE}); break; } catch {}
}`,
  );
  return {
    env: { USERPROFILE: root, NODE_OPTIONS: `--import ${pathToFileURL(script)}` },
    processes: () =>
      readdirSync(folder)
        .filter((name) => /^\d+$/.test(name) && isHeld(join(folder, name)))
        .map((name) => ({ pid: Number(name), command: readFileSync(join(folder, `${name}.txt`), "utf8") })),
  };
}
