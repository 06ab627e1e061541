import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  background,
  bash,
  body,
  created,
  finish,
  gate,
  isLinux,
  nothingLeft,
  open,
  running,
  runs,
  timesTold,
} from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";

test("the list has a line a task, with the true exit code", async () => {
  const pi = await usePi();
  const empty = await pi.call("bash_tasks");
  expect(empty).toMatchObject({ text: "No background tasks.", data: { tasks: [], pool: [] } });
  const cases = [
    ["exec sh -c 'exit 9'", 9],
    ["trap 'exit 4' EXIT; true", 4],
    [`trap 'trap "" TERM; kill 0' EXIT; sleep 300 & exit 7`, 7],
    ["kill 0", 143],
    ["echo halfway; kill -KILL $$", 137],
  ] as const;
  for (const [command] of cases) await finish(pi, command);
  await pi.run([background(`sleep 300\n# ${"x".repeat(300)}`)]);
  const { text, data } = await pi.call("bash_tasks");
  const [first, ...rows] = text.split("\n").map((row) => row.split(" | "));
  expect(rows).toHaveLength(5);
  for (const [index, [command, code]] of cases.entries()) {
    const id = `bg-${index + 1}`;
    expect(rows[index]).toEqual([
      id,
      expect.stringContaining(`exited (code ${code})`),
      expect.stringMatching(/^[\d.]+s, ended [\d.]+s ago$/),
      command,
    ]);
    expect(data.tasks[index]).toMatchObject({ task_id: id, state: "exited", exit_code: code });
  }
  expect(first[1]).toBe("running");
  expect(first[3]).toMatch(/^sleep 300 ⏎ # x{180}/);
  expect(first[3].length).toBeLessThanOrEqual(201);
  expect((await pi.notice(/bg-5 exited \(code 137\)/)).text).toContain("SIGKILL");
  expect(body(await pi.call("bash_output", { id: "bg-5" }))).toBe("halfway");

  const again = await pi.call("bash_kill", { id: "bg-1" });
  expect(again).toMatchObject({
    isError: false,
    text: expect.stringContaining("already finished"),
    data: { state: "exited", exit_code: 9 },
  });
});

test("a kill lets the command clean up, ends what resists, and brings no notice", async () => {
  const pi = await usePi();
  await pi.run([
    background(`touch lock; trap 'sleep 1; echo cleaning; rm lock' EXIT; sh -c 'trap "" TERM; sleep 300' & wait`),
    background("sleep 301"),
  ]);
  await running(pi.home, "sleep 300", "sleep 301");
  const [first, second, read] = await pi.run([
    [
      ["bash_kill", { id: "bg-1" }],
      ["bash_kill", { id: "bg-1" }],
    ],
    ["bash_output", { id: "bg-1" }],
  ]);
  expect(first.text).toMatch(/^bg-1 stopped after [\d.]+s: killed \(killed by agent\)\. It left no process or port\.$/);
  expect(first.data).toEqual({
    task_id: "bg-1",
    state: "killed",
    reason: "killed by agent",
    wall_time_seconds: expect.any(Number),
  });
  expect(second.text).toBe(first.text);
  expect(read.data.output).toContain("cleaning\n");
  expect(existsSync(join(pi.home.cwd, "lock"))).toBe(false);
  expect([runs(pi.home, "sleep 300"), runs(pi.home, "sleep 301")]).toEqual([false, true]);
  expect(await timesTold(pi, "bg-1")).toBe(0);
});

test("a deadline takes the same steps as a kill, and the default one is for jobs only", async () => {
  const pi = await usePi({
    env: { PI_BG_BASH_GRACE_MS: "1000" },
    settings: { backgroundBash: { defaultTimeoutSeconds: 1.5 } },
  });
  await pi.run([
    bash("echo READY; sleep 301", { waitFor: "READY" }),
    background("sleep 302", { timeout: 300 }),
    background("trap 'echo cleaning' TERM; while :; do sleep 0.05; done", { timeout: 2 }),
    background("sleep 303"),
  ]);
  expect((await pi.notice(/bg-3 killed \(timed out\)/)).text).toMatch(/\n(\d+: )?cleaning\n/);
  await pi.notice(/bg-4 killed \(timed out\)/);
  const { tasks } = (await pi.call("bash_tasks")).data;
  expect(tasks.map((task) => task.reason ?? task.state)).toEqual(["running", "running", "timed out", "timed out"]);
  expect(runs(pi.home, "sleep 303")).toBe(false);
});

test.runIf(isLinux)("a kill reaches children that left the group, and only bash_kill reaches daemons", async () => {
  const pi = await usePi();
  const loop = "for n in 1 2 3; do timeout 300 sleep 300; done";
  await pi.run([background(loop)]);
  await running(pi.home, "sleep 300");
  await pi.call("bash_kill", { id: "bg-1" });
  await nothingLeft(pi);

  await pi.run([background("(setsid sleep 301 >/dev/null 2>&1 &); sleep 300")]);
  await running(pi.home, "sleep 300", "sleep 301");
  expect((await pi.call("bash_kill", { id: "bg-2" })).text).toContain("sleep");
  await nothingLeft(pi);

  expect((await pi.call("bash", { command: loop, timeout: 0.5 })).text).toContain("timed out");
  await nothingLeft(pi);

  await pi.call("bash", { command: "(setsid sleep 302 >/dev/null 2>&1 &); sleep 0.1" });
  const { id } = await finish(pi, `(setsid sleep 303 >/dev/null 2>&1 &); ${loop}`, { timeout: 1.5 });
  expect(["sleep 300", "sleep 302", "sleep 303"].map((command) => runs(pi.home, command))).toEqual([false, true, true]);
  await pi.call("bash_kill", { id });
  expect(["sleep 302", "sleep 303"].map((command) => runs(pi.home, command))).toEqual([true, false]);
});

test("a task that was stopped or wiped out from outside still ends", async () => {
  const pi = await usePi();
  await pi.run([background(`echo $$ >pid; touch up; ${gate()}`), background(`${gate("wipe")}; kill -KILL 0`)]);
  await created(pi.home, "up");
  process.kill(Number(readFileSync(join(pi.home.cwd, "pid"), "utf8")), "SIGSTOP");
  expect((await pi.call("bash_kill", { id: "bg-1" })).data.state).toBe("killed");
  open(pi.home, "wipe");
  await pi.notice(/bg-2 exited \(code 137\)/);
  await nothingLeft(pi);
});

test.runIf(isLinux)("bash_kill reaches a daemon that has lost its environment, and no other task's", async () => {
  const pi = await usePi();
  const daemon = (seconds) =>
    `(env -i SCRATCH_HOME=$SCRATCH_HOME setsid sleep ${seconds} >/dev/null 2>&1 &); sleep 300`;
  await pi.run([background(daemon(301)), background(daemon(302))]);
  await running(pi.home, "sleep 301", "sleep 302");
  expect((await pi.call("bash_kill", { id: "bg-1" })).text).toContain("detached processes: sleep");
  expect(["sleep 301", "sleep 302"].map((command) => runs(pi.home, command))).toEqual([false, true]);
});
