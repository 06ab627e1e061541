// What the tests on Windows share. Under Wine bash cannot fork, so a command is builtins, and then one `exec`.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, type TestContext } from "node:test";
import { type Home, type HomeOptions, makeHome } from "../../support/home.ts";
import { type Pi, type PiOptions, startPi } from "../../support/pi.ts";
import { until } from "../../support/until.ts";

export const isWine = "WINECONFIGDIR" in process.env;
/** Options for a test of what Wine lacks. */
export const realOnly = (what: string) => ({ skip: isWine && `Wine has no ${what}` });

/** MSYS2's bash complains of Wine each time that it starts. */
export const plain = (text: string) => text.replace(/Cygwin WARNING:.*?problems\.html\n\n?/gs, "");

const HELPERS = `import { spawn } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
const gate = async (name) => { while (!fs.existsSync(name)) await sleep(50); };
const stay = () => setInterval(() => {}, 1000);`;

/** A command that runs `source` as the Node script `name.mjs`. `gate(name)` waits for a file, and `stay()` for a kill. */
export function node(home: Home, name: string, source: string) {
  writeFileSync(join(home.cwd, `${name}.mjs`), `${HELPERS}\n${source}\n`);
  return `exec node ${name}.mjs`;
}

/** A command whose child is detached, so that Windows does not end it with its parent. The child prints `child up`. */
export function family(home: Home, name: string, parentThen = "stay()") {
  node(home, `${name}-child`, 'console.log("child up"); stay()');
  const options = '{ detached: true, windowsHide: true, stdio: "inherit" }';
  return node(home, name, `spawn(process.execPath, ["${name}-child.mjs"], ${options}).unref(); ${parentThen}`);
}

export const scripts = (home: Home, name: string) =>
  home.processes().filter(({ command }) => new RegExp(`\\\\${name}(-child)?\\.mjs$`).test(command));

export const counted = (home: Home, name: string, count: number) =>
  until(
    () => scripts(home, name).length === count,
    () => `${count} processes of ${name}, among ${JSON.stringify(home.processes())}`,
    60_000,
  );

/** Windows deletes no folder in which a process runs, so they have to be gone first. */
async function remove(home: Home) {
  for (const { pid } of home.processes()) {
    try {
      process.kill(pid);
    } catch {
      // It ended with its parent.
    }
  }
  await until(() => home.processes().length === 0, "the home's processes to end");
  home.remove();
}

async function quit(pi: Pi) {
  await pi.stop();
  assert.deepEqual(
    pi.events.filter(({ type }) => type === "extension_error"),
    [],
  );
}

/** A home for one test, with a way to start Pis in it. */
export async function useHome(t: TestContext, options?: HomeOptions) {
  const home = await makeHome(options);
  const pis: Pi[] = [];
  t.after(() => Promise.all(pis.map(quit)).finally(() => remove(home)));
  const start = async (options?: PiOptions) => pis[pis.push(await startPi(home, options)) - 1];
  return { home, start };
}

/** One Pi for all of a file's tests, since starting one is slow under Wine. */
export function sharedPi(options?: HomeOptions, prepare?: (home: Home) => void) {
  const shared = {} as { pi: Pi; home: Home };
  before(async () => {
    shared.home = await makeHome(options);
    prepare?.(shared.home);
    shared.pi = await startPi(shared.home);
  });
  after(() => quit(shared.pi).finally(() => remove(shared.home)));
  return shared;
}
