// Ways to make a scratch home on Linux look like another host. docs/platforms.md says what each does and does not show.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SYSTEM_FIRST } from "../../src/process/platform/darwin/listing.ts";
import { preload } from "./core-helpers.ts";
import type { Home } from "./home.ts";
import { needs, which } from "./needs.ts";

/** The path for a program that comes first on this home's PATH. */
function toolPath(home: Home, name: string) {
  const bin = join(home.root, "bin");
  if (mkdirSync(bin, { recursive: true })) home.env.PATH = `${bin}:${home.env.PATH}`;
  rmSync(join(bin, name), { force: true });
  return join(bin, name);
}

export const replaceTool = (home: Home, name: string, script: string) =>
  writeFileSync(toolPath(home, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

/** Every /bin/sh that Pi starts, with or without a terminal, is `program` under the name sh. */
function replaceSh(home: Home, program: string) {
  const sh = toolPath(home, "sh");
  symlinkSync(program, sh);
  const source = `const swap = (word) => (word === "/bin/sh" ? ${JSON.stringify(sh)} : word);
const swapping = (start) => (file, args, ...rest) => start(swap(file), args?.map?.(swap) ?? args, ...rest);
childProcess.spawn = swapping(childProcess.spawn);
const { dlopen } = process;
process.dlopen = (module, ...rest) => {
  dlopen(module, ...rest);
  if (module.exports.fork) module.exports.fork = swapping(module.exports.fork);
};`;
  preload(home, source, "other-sh");
}

const HIDE_PROCFS = `const hide = (path) => (String(path).startsWith("/proc") ? "/no-procfs" + path : path);
for (const [holder, names] of [
  [fs, ["existsSync", "readFileSync", "readdirSync"]],
  [fs.promises, ["readFile", "readdir", "readlink"]],
]) {
  for (const name of names) {
    const real = holder[name];
    holder[name] = (path, ...rest) => real(hide(path), ...rest);
  }
}`;

/** Replaces a program of the system's own, which Pi prefers to any on the PATH. Only the macOS profile has these. */
export const replaceSystemTool = (home: Home, name: string, script: string) =>
  writeFileSync(join(home.root, "system", name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

function ownSystemFolder(home: Home) {
  const folder = join(home.root, "system");
  mkdirSync(folder);
  const source = `const { prototype } = childProcess.ChildProcess;
const { spawn } = prototype;
prototype.spawn = function (options) {
  const envPairs = options.envPairs?.map((pair) => pair.replaceAll(${JSON.stringify(`PATH=${SYSTEM_FIRST}`)}, ${JSON.stringify(`PATH=${folder}:${SYSTEM_FIRST}`)}));
  return spawn.call(this, { ...options, envPairs });
};`;
  preload(home, source, "system-tools");
}

/** No procfs, bash as sh, and a ps that takes -E but shows no environment, as for Apple's own programs. */
function macos(home: Home) {
  preload(home, HIDE_PROCFS, "no-procfs");
  replaceSh(home, "/bin/bash");
  const withoutE = `for word; do shift; case $word in -AEww) word=-Aww ;; -Eww) word=-ww ;; esac; set -- "$@" "$word"; done`;
  ownSystemFolder(home);
  replaceSystemTool(home, "ps", `${withoutE}\nexec ${which("ps")} "$@"`);
}

const refusePs = (home: Home) => replaceSystemTool(home, "ps", 'echo "ps: Operation not permitted" >&2; exit 126');

export const HOSTS = {
  macos,
  "macos in a sandbox"(home: Home) {
    macos(home);
    refusePs(home);
  },
  busybox(home: Home, context) {
    const busybox = which("busybox");
    needs(context, busybox, "busybox");
    for (const name of execFileSync(busybox, ["--list"], { encoding: "utf8" }).trim().split("\n")) {
      if (!name.includes("/")) symlinkSync(busybox, toolPath(home, name));
    }
    replaceSh(home, busybox);
  },
  "a container with no ps"(home: Home) {
    for (const name of ["ps", "awk", "lsof"]) replaceTool(home, name, "exit 127");
  },
};
