import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";

function started(args, act = (_command) => {}) {
  const { call, command } = fakeTools();
  return call("bash", { command: "job", ...args }, () => act(command()));
}

test("a server that never listens returns after 30 s, still running", async () => {
  const { ms, text, data } = await started({ server: true }, (command) => command.print("warming\n"));
  expect([ms, data.output, data.exit_code]).toEqual([30_000, "warming\n", undefined]);
  expect(text).toContain("Task bg-1 is still running after 30 s, and listens on no port.");
});

test("a watcher that prints nothing returns after 30 s, claims no verdict, and is told how to give one", async () => {
  const { ms, text, data } = await started({ watcher: true });
  expect([ms, data.round]).toEqual([30_000, undefined]);
  expect(text).toMatch(/its first round has not ended.*echo OK/);
});

test("a watcher that runs once and exits says what to do", async () => {
  expect((await started({ watcher: true }, (command) => command.exit(0))).text).toContain("add its watch flag");
});

test("a silent program with open input returns after 2 s", async () => {
  expect(await started({ stdin: "pipe" })).toMatchObject({
    ms: 2000,
    text: expect.stringMatching(/^Task bg-1 is running\./),
  });
});

test("a text that never comes is waited for until promotion", async () => {
  expect(await started({ stdin: "pipe", waitFor: "READY" })).toMatchObject({
    ms: 120_000,
    text: expect.stringContaining('"READY" never appeared'),
  });
});

test("past maxTasks a running task is restarted, and a finished one is refused", async () => {
  const { call, command, engine, pass } = fakeTools({ maxTasks: 3 });
  for (const name of ["a", "b", "c"]) await call("bash", { command: name, background: true, name });
  command("c").exit(0);
  await pass(100);
  // As after a promotion, which is never refused.
  engine.settings.maxTasks = 1;
  expect((await call("bash_kill", { id: "a", restart: true })).text).toMatch(/^Restarted bg-1\./);
  expect(await call("bash_kill", { id: "c", restart: true })).toMatchObject({
    isError: true,
    text: expect.stringContaining("maxTasks"),
  });
  expect(engine.tasks.running.map(({ name }) => name)).toEqual(["b", "a"]);
});

test("a kill names the state", async () => {
  const { call, pass } = fakeTools();
  await call("bash", { command: "job", background: true });
  await pass(2000);
  expect((await call("bash_kill", { id: "bg-1" })).text).toBe(
    "bg-1 stopped after 2s: killed (killed by agent). It left no process or port.",
  );
});

test("a held or reserved name is refused, and a freed one means its newest holder", async () => {
  const { call } = fakeTools();
  const start = (name) => call("bash", { command: "job", background: true, name });
  await start("web");
  expect(await start("WEB")).toMatchObject({
    isError: true,
    text: expect.stringContaining("held by running task bg-1"),
  });
  for (const name of ["bg-7", "kill"]) expect((await start(name)).text).toContain("reserved");
  await call("bash_kill", { id: "web" });
  await start("web");
  expect((await call("bash_output", { id: "web" })).data).toMatchObject({ task_id: "bg-2", state: "running" });
});

test("a second start of the same command points out its twin", async () => {
  const { call } = fakeTools();
  const start = async () => (await call("bash", { command: "job", background: true })).text;
  expect(await start()).not.toContain("already running");
  expect(await start()).toContain("already running here as bg-1");
});

test("a server with waitFor returns at the text, though it listens on nothing", async () => {
  const { text } = await started({ server: true, waitFor: "compiled" }, (command) => command.print("compiled\n"));
  expect(text).toMatch(/"compiled" appeared after .*task bg-1\./);
});
