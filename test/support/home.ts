import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { startModel } from "./model.ts";
import { isWindows, trackNodes } from "./windows-home.ts";

export const PROJECT = resolve(import.meta.dirname, "../..");
/** Set PI_BIN to run against another release of Pi. */
export const PI_BIN = resolve(process.env.PI_BIN ?? join(PROJECT, "node_modules/.bin/pi"));

/** Where `npm run build:bun` puts Pi's standalone binary. */
export const BUN_PI = join(PROJECT, ".bun-pi/pi");

/** The program and arguments that start Pi. On Windows, `.bin/pi` is a script that needs a shell. */
export const piCommand = (args: string[]): [string, string[]] =>
  isWindows && !process.env.PI_BIN
    ? [process.execPath, [join(PROJECT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"), ...args]]
    : [PI_BIN, args];

export type HomeOptions = { settings?: object; env?: NodeJS.ProcessEnv };
export type Home = Awaited<ReturnType<typeof makeHome>>;

/** A scratch home for Pi: agent, state and working folders, and a running scripted model. */
export async function makeHome({ settings = {}, env = {} }: HomeOptions = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), isWindows ? "pi-bg with spaces-" : "pi-bg-")));
  const [agent, state, cwd] = ["agent", "state", "work"].map((name) => join(root, name));
  // Pi keeps transpiled extensions under TMPDIR. One cache for all homes spares each test a cold start.
  const cache = join(PROJECT, "node_modules/.cache/pi-tmp");
  const temp = join(root, "tmp");
  for (const folder of [agent, state, cwd, temp, cache]) mkdirSync(folder, { recursive: true });
  const windows = isWindows ? trackNodes(root) : undefined;
  if (!windows) symlinkSync(cache, join(temp, "jiti"));
  const model = await startModel();
  writeFileSync(join(agent, "models.json"), JSON.stringify({ providers: { offline: model.provider } }));
  const allSettings = { defaultProvider: "offline", defaultModel: "scripted", quietStartup: true, ...settings };
  writeFileSync(join(agent, "settings.json"), JSON.stringify(allSettings));
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(PI_|PYTHONUNBUFFERED|NO_COLOR|FORCE_COLOR|TMUX)/.test(name),
  );
  const mark = `SCRATCH_HOME=${basename(root)}`;

  /** The live processes that were started from this home, Pi included. */
  function processes() {
    if (windows) return windows.processes();
    const withEnvironment = process.platform === "darwin" ? "-AEww" : "axeww";
    const table = execFileSync("ps", [withEnvironment, "-o", "pid=,stat=,args="], { maxBuffer: 2 ** 28 }).toString();
    return table
      .split("\n")
      .filter((row) => row.includes(mark))
      .map((row) => /^\s*(\d+) +(\S+) +(.*?)(?: \w+=.*)?$/.exec(row) ?? [])
      .filter(([, , stat]) => stat && !stat.startsWith("Z"))
      .map(([, pid, , command]) => ({ pid: Number(pid), command }));
  }

  return {
    root,
    agent,
    state,
    cwd,
    temp,
    model,
    processes,
    env: {
      ...Object.fromEntries(inherited),
      HOME: root,
      TMPDIR: temp,
      NODE_COMPILE_CACHE: join(cache, "node"),
      XDG_STATE_HOME: state,
      PI_CODING_AGENT_DIR: agent,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
      SCRATCH_HOME: basename(root),
      ...windows?.env,
      ...env,
    } as NodeJS.ProcessEnv,
    /** Ends whatever is left of it, by pid, and deletes it. */
    remove() {
      for (const { pid } of processes()) {
        try {
          process.kill(pid, "SIGKILL");
        } catch {
          // It ended in between.
        }
      }
      model.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
