import { execSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  background,
  bash,
  created,
  finish,
  gate,
  nothingLeft,
  open,
  runs,
  writeExtension,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS } from "../support/pi.ts";
import { until } from "../support/until.ts";

test("events that fall inside a /reload come after it, and bg:list catches a late subscriber up", async () => {
  const home = await useHome({ env: { PI_BG_BASH_DEBUG: "1" } });
  const listener = `
    const write = (data) => fs.appendFileSync("heard", JSON.stringify(data) + "\\n");
    pi.on("session_start", async ({ reason }) => {
      if (reason === "reload") {
        fs.writeFileSync("go", "");
        const hasEnded = () => fs.readFileSync(process.env.XDG_STATE_HOME + "/pi-bg/debug.log", "utf8").includes("task-exit");
        while (!hasEnded()) await new Promise((resolve) => setTimeout(resolve, 20));
      }
      pi.events.on("bg:task", ({ type, taskId }) => write(type + " " + taskId));
      pi.events.emit("bg:list", { reply: (tasks) => write(tasks.map(({ type, taskId, state }) => [type, taskId, state].join(" "))) });
    });`;
  const pi = await usePi({ home, extensions: [writeExtension(home, "listener", listener), PROJECT, CONTROLS] });
  await pi.run([background(gate()), background("sleep 300")]);
  await pi.reload();
  await pi.notice(/bg-1 exited/);
  expect(
    readFileSync(join(home.cwd, "heard"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([[], "started bg-1", "started bg-2", ["ended bg-1 exited", "started bg-2 running"], "ended bg-1"]);
});

test.each([
  ["2375ae4", undefined],
  ["2375ae4", "SIGKILL"],
  ["d768b46", undefined],
])("tasks of release %s survive an upgrade and /reload, and end with Pi (%s)", async (release, signal) => {
  const home = await useHome();
  const installed = join(home.root, "installed");
  mkdirSync(installed);
  execSync(`git archive ${release} src package.json | tar -x -C "${installed}"`, { cwd: PROJECT });
  symlinkSync(join(PROJECT, "node_modules"), join(installed, "node_modules"));
  const pi = await usePi({ home, extensions: [installed, CONTROLS] });
  await pi.run([background("sleep 300"), background(`${gate()}; touch ended`), bash("sleep 301", { stdin: "pty" })]);

  rmSync(join(installed, "src"), { recursive: true });
  for (const name of ["src", "bundle"]) cpSync(join(PROJECT, name), join(installed, name), { recursive: true });
  await pi.reload();
  await until(() => pi.notifications().join().includes("Restart Pi"), "the warning");
  open(home);
  await created(home, "ended");
  expect((await finish(pi, "echo new")).id).toBe("bg-4");
  expect([runs(home, "sleep 300"), runs(home, "sleep 301")]).toEqual([true, true]);
  await pi.stop(signal);
  await nothingLeft(pi);
});
