import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import {
  background,
  bash,
  body,
  created,
  finish,
  footerShows,
  footers,
  gate,
  isLinux,
  nothingLeft,
  open,
  others,
  preload,
  running,
  runs,
  timesTold,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PI_BIN, PROJECT } from "../support/home.ts";
import { textOf } from "../support/model.ts";
import type { Pi } from "../support/pi.ts";
import { until } from "../support/until.ts";

const PRINTER = "while :; do echo tick; sleep 0.03; done";

/** A task that prints, one that ignores SIGTERM, and what a finished command left in its group. */
async function startWork(pi: Pi) {
  await pi.run([background(PRINTER), background("trap '' TERM; sleep 301"), bash("sleep 302 >/dev/null 2>&1 &")]);
  await running(pi.home, "sleep 301", "sleep 302");
}

test("two reloads in a row keep tasks, read positions, deadlines and the footer", async () => {
  const pi = await usePi();
  await pi.run([
    background(`echo one; touch up; ${gate()}; echo two`),
    background(PRINTER),
    bash(gate("up")),
    ["bash_output", { id: "bg-1", waitFor: "one" }],
    background("sleep 300", { timeout: 2 }),
  ]);
  await pi.reload();
  const shown = footers(pi).length;
  await pi.reload();
  await until(() => footers(pi).length > shown, "the footer to come back");
  await pi.notice(/bg-3 killed \(timed out\)/);
  await footerShows(pi, 2);
  open(pi.home);
  await pi.notice(/bg-1 exited \(code 0\)/);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("two");
  expect([await timesTold(pi, "bg-1"), await timesTold(pi, "bg-3")]).toEqual([1, 1]);
  expect((await pi.run([background("sleep 301")]))[0].data.task_id).toBe("bg-4");
  expect(pi.notifications()).toEqual([]);

  await pi.reload();
  await pi.stop();
  await nothingLeft(pi);
});

test("a switch stops every task, and only the session that ran them hears of it, when it is resumed", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_GRACE_MS: "200" } });
  const first = await pi.state();
  const switches = [
    () => pi.send({ type: "new_session" }),
    async () =>
      pi.send({ type: "fork", entryId: (await pi.send({ type: "get_fork_messages" })).data.messages.at(-1).entryId }),
    () => pi.send({ type: "switch_session", sessionPath: first.sessionFile }),
  ];
  for (const change of switches) {
    await startWork(pi);
    await pi.begin([bash("sleep 303")]);
    await running(pi.home, "sleep 303");
    expect(await change()).toMatchObject({ success: true, data: { cancelled: false } });
    await nothingLeft(pi);
    if (change !== switches.at(-1)) expect((await pi.call("bash_tasks")).text).toBe("No background tasks.");
  }
  expect(pi.notices()).toEqual([]);
  expect((await pi.call("bash_tasks")).text).toMatch(/^bg-1 \| killed \(session ended\)/);
  expect(pi.notices()).toMatchObject([{ text: expect.stringContaining("bg-1, bg-2 killed (session ended)") }]);
  expect((await finish(pi, "true")).id).toBe("bg-4");
});

test.for([undefined, "SIGTERM", "SIGKILL"] as const)(
  "nothing is left when Pi ends (signal: %s) but a daemon that detached on purpose",
  async (signal) => {
    const pi = await usePi({ env: { PI_BG_BASH_GRACE_MS: "200" } });
    const survivors = isLinux ? ["sleep 309"] : [];
    if (isLinux) {
      await pi.run([bash("setsid sleep 309 >/dev/null 2>&1 & sleep 0.2"), background("timeout 300 sleep 304; true")]);
      await running(pi.home, "sleep 309", "sleep 304");
    }
    await startWork(pi);
    const from = pi.events.length;
    await pi.begin([bash("touch busy; sleep 303")]);
    await pi.event((e) => e.type === "tool_execution_start", { from });
    await created(pi.home, "busy");
    await pi.stop(signal);
    const left = () => others(pi).map(({ command }) => command);
    await until(
      () => left().length <= survivors.length,
      () => `these to end: ${left()}`,
      10_000,
    );
    expect(left()).toEqual(survivors);
    expect(pi.notices()).toEqual([]);
    expect(pi.stderr()).toBe("");
  },
);

test.for([undefined, "SIGKILL"] as const)("starts that are under way end with Pi (signal: %s)", async (signal) => {
  const pi = await usePi();
  await pi.begin([Array.from({ length: 30 }, () => background("sleep 300"))]);
  await pi.event((e) => e.statusKey === "bg");
  await pi.stop(signal);
  await nothingLeft(pi);
});

test("two sessions in one folder neither see nor stop each other's tasks", async () => {
  const home = await useHome();
  const [one, two] = await Promise.all([usePi({ home }), usePi({ home })]);
  await one.run([background("sleep 301")]);
  expect((await two.call("bash_tasks")).text).toBe("No background tasks.");
  expect((await two.call("bash_kill", { id: "bg-1" })).isError).toBe(true);
  await two.run([background("sleep 302")]);
  await running(home, "sleep 301", "sleep 302");
  await two.stop("SIGKILL");
  await until(() => !runs(home, "sleep 302"), "the second session's task to end");
  expect(runs(home, "sleep 301")).toBe(true);
  expect((await one.call("bash_tasks")).data.tasks).toMatchObject([{ state: "running", command: "sleep 301" }]);
});

test("tasks run, and end at quit, when the crash guard cannot start", async () => {
  const home = await useHome();
  preload(
    home,
    `const { prototype } = childProcess.ChildProcess;
const { spawn } = prototype;
prototype.spawn = function (options) {
  if (!options.args.includes("pi-bg-guard")) return spawn.call(this, options);
  fs.writeFileSync("refused", "");
  return spawn.call(this, { ...options, file: "/no/such/shell" });
};`,
  );
  const pi = await usePi({ home });
  expect((await pi.call("bash", { command: "echo hi" })).text).toBe("hi\n");
  await created(home, "refused");
  expect((await finish(pi, "echo built")).notice).toContain("exited (code 0)");
  await pi.run([background("sleep 300")]);
  await pi.stop();
  await nothingLeft(pi);
});

test("a new session does not inherit the footer", async () => {
  const pi = await usePi();
  await pi.run([background("sleep 300")]);
  await footerShows(pi, 1);
  await pi.send({ type: "new_session" });
  await pi.call("bash_tasks");
  expect(footers(pi).at(-1)).toBeUndefined();
});

test("two sessions in one process neither see nor stop each other's tasks", async () => {
  const home = await useHome();
  const script = (...steps) => JSON.stringify(JSON.stringify(steps));
  const program = `import * as sdk from "@earendil-works/pi-coding-agent";
const cwd = ${JSON.stringify(home.cwd)};
async function start() {
  const resourceLoader = new sdk.DefaultResourceLoader({ cwd, agentDir: sdk.getAgentDir(), additionalExtensionPaths: [${JSON.stringify(PROJECT)}] });
  await resourceLoader.reload();
  const { session } = await sdk.createAgentSession({ cwd, resourceLoader, sessionManager: sdk.SessionManager.inMemory(cwd) });
  await session.bindExtensions({ mode: "rpc" });
  return session;
}
const [one, two] = [await start(), await start()];
await one.prompt(${script(background("sleep 301"))});
await two.prompt(${script(["bash_tasks", {}], background("sleep 302"))});
await two.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
await one.prompt(${script(["bash_tasks", {}])});`;
  await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], { cwd: PROJECT, env: home.env });
  const results = home.model.requests.flatMap(({ news }) => news.filter(({ role }) => role === "tool").map(textOf));
  expect(results).toEqual([
    expect.stringContaining("bg-1"),
    "No background tasks.",
    expect.stringContaining("bg-1"),
    expect.stringMatching(/^bg-1 \| running \| \S+, \d+% CPU, \d+ MB \| sleep 301$/),
  ]);
  await nothingLeft({ home, pid: 0 });
});

test("killing a nested Pi ends its tasks, but not the one it detached", async () => {
  const pi = await usePi();
  const script = JSON.stringify([bash("sleep 301", { detach: true }), background("sleep 302")]);
  await pi.run([background(`'${PI_BIN}' -e '${PROJECT}' -p '${script}'`)]);
  await running(pi.home, "sleep 301", "sleep 302");
  expect((await pi.call("bash_kill", { id: "bg-1" })).data.state).toBe("killed");
  expect([runs(pi.home, "sleep 301"), runs(pi.home, "sleep 302")]).toEqual([true, false]);
});

test("process groups end with a killed Pi even where ps does not work", async () => {
  const home = await useHome();
  writeFileSync(join(home.root, "ps"), "#!/bin/sh\nexit 127\n", { mode: 0o755 });
  home.env.PATH = `${home.root}:${home.env.PATH}`;
  const pi = await usePi({ home });
  await startWork(pi);
  await pi.stop("SIGKILL");
  await nothingLeft(pi);
});
