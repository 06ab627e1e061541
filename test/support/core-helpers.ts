// Small steps that the end-to-end tests share.
import { spawn } from "node:child_process";
import { existsSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Home, piCommand } from "./home.ts";
import { type Call, type Request, type Step, textOf } from "./model.ts";
import { isNotice, type Pi, type PiOptions, piArguments } from "./pi.ts";
import { until } from "./until.ts";

export const isLinux = process.platform === "linux";

export const bash = (command: string, more: object = {}): Call => ["bash", { command, ...more }];
export const background = (command: string, more: object = {}) => bash(command, { background: true, ...more });
export const codemode = (code: string): Call => ["codemode", { code }];

/** Shell text that blocks until `open` is called with the same name. */
export const gate = (name = "go") => `until [ -e ${name} ]; do sleep 0.02; done`;
export const open = (home: Home, name = "go") => writeFileSync(join(home.cwd, name), "");
export const created = (home: Home, name: string) => until(() => existsSync(join(home.cwd, name)), `the file ${name}`);

export const numbers = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => `${from + i}`);
export const count = (text: string, part: string) => text.split(part).length - 1;
/** A result without its first line. */
export const body = ({ text }: { text: string }) => text.slice(text.indexOf("\n") + 1);

/** The shells that wait to become a wrapper. One that has been given a command no longer reads a socket. */
export const standbys = (home: Home) =>
  home
    .processes()
    .filter(({ pid, command }) => command === "/bin/sh -s pi-bg-task" && inputOf(pid).startsWith("socket:"));

function inputOf(pid: number) {
  try {
    return readlinkSync(`/proc/${pid}/fd/0`);
  } catch {
    return "";
  }
}

/** Everything that runs in this home but Pi itself and, while it lives, its one standby. */
export function others({ home, pid: piPid }: Pick<Pi, "home" | "pid">) {
  const all = home.processes();
  const standby = all.some(({ pid }) => pid === piPid) ? standbys(home)[0] : undefined;
  return all.filter(({ pid }) => pid !== piPid && pid !== standby?.pid);
}
export const runs = (home: Home, command: string) => home.processes().some((found) => found.command === command);
export const running = (home: Home, ...commands: string[]) =>
  until(() => commands.every((command) => runs(home, command)), `${commands} to run`);
export const ended = (home: Home, ...commands: string[]) =>
  until(() => !commands.some((command) => runs(home, command)), `${commands} to end`);
export const nothingLeft = (pi: Pick<Pi, "home" | "pid">) =>
  until(
    () => others(pi).length === 0,
    () => `these to end: ${JSON.stringify(others(pi))}`,
    10_000,
  );

export const footers = (pi: Pi) =>
  pi.events.filter((e) => e.method === "setStatus" && e.statusKey === "bg").map((e) => e.statusText);
/** Waits until the footer counts `tasks`, which tells that a task has ended without involving the model. */
export const footerShows = (pi: Pi, tasks: number) =>
  until(
    () => footers(pi).at(-1) === (tasks ? `bg: ${tasks}` : undefined),
    () => `the footer to count ${tasks}: ${footers(pi)}`,
  );

/** Runs a command in the background to its end, and gives its id and notice. */
export async function finish(pi: Pi, command: string, more: object = {}) {
  const [start] = await pi.run([background(command, more)]);
  if (start.isError) throw new Error(start.text);
  const id: string = start.data.task_id;
  const { text } = await pi.notice(new RegExp(`^${id} `, "m"));
  return { id, notice: text };
}

export const noticesIn = ({ body }: Request) => body.messages.map(textOf).filter(isNotice);
/** Makes one more request, and counts the ends of task `id` in the conversation that the model then sees. */
export async function timesTold(pi: Pi, id: string) {
  await pi.run([["bash_tasks", {}]]);
  const told = noticesIn(pi.home.model.requests.at(-1)).join("\n");
  return told.match(new RegExp(`^${id} (\\(\\w+\\) )?(exit|killed)`, "gm"))?.length ?? 0;
}

export const logFolder = async (pi: Pi) => join(pi.home.state, "pi-bg", (await pi.state()).sessionId);
export const debugLog = (home: Home) =>
  readFileSync(join(home.state, "pi-bg/debug.log"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

export function writeExtension(home: Home, name: string, source: string) {
  const path = join(home.root, `${name}.js`);
  writeFileSync(path, `import fs from "node:fs";\nexport default function (pi) {\n${source}\n}\n`);
  return path;
}

/** Has this home's Pi run `source` first. It may patch `fs` and `childProcess`. */
export function preload(home: Home, source: string, name = "preload") {
  const path = join(home.root, `${name}.mjs`);
  const imports = `import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";`;
  writeFileSync(path, `${imports}\n${source}\nsyncBuiltinESMExports();\n`);
  home.env.NODE_OPTIONS = `${home.env.NODE_OPTIONS ?? ""} --import ${pathToFileURL(path)}`;
  home.env.BUN_OPTIONS = `--preload ${path}`;
}

/** Starts Pi's command line with no input. Removing the home ends it. */
export function startCli(home: Home, args: string[]) {
  const child = spawn(...piCommand(args), {
    cwd: home.cwd,
    env: home.env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      printed[name] += chunk;
    });
  }
  const done = new Promise<typeof printed & { code: number | null }>((resolve) =>
    child.on("close", (code) => resolve({ ...printed, code })),
  );
  return { home, child, pid: child.pid as number, done };
}

export const startHeadless = (home: Home, script: Step[], mode = ["-p"], options: PiOptions = {}) =>
  startCli(home, [...piArguments(options), ...mode, JSON.stringify(script)]);
