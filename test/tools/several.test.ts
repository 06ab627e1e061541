// Several tasks in one call.
import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";
import { fakeWatcher } from "../support/fake-watchers.ts";

async function running(...starts) {
  const world = fakeTools({ logLimitBytes: 0 });
  for (const [name, args] of starts) {
    await world.call("bash", { command: name, name, background: true, ...args }, () =>
      world.command(name)?.print("up\n"),
    );
    await world.pass(100);
  }
  return world;
}

test("a list reads each task once, and gives a list of the usual shape", async () => {
  const { call } = await running(["a"], ["b"], ["c"]);
  const { text, data } = await call("bash_output", { id: "b | A|bg-2" });
  expect(text).toMatch(/^bg-2 \(b\): running.*\nup\nbg-1 \(a\): running.*\nup$/);
  expect(data.tasks).toMatchObject([
    { task_id: "bg-2", output: "up\n" },
    { task_id: "bg-1", state: "running" },
  ]);
});

test("one unknown id refuses the whole call", async () => {
  const { call, engine } = await running(["a"]);
  expect((await call("bash_kill", { id: "a|nope" })).text).toContain('Unknown task id "nope"');
  expect(engine.tasks.running).toHaveLength(1);
});

test("they share one page", async () => {
  const { call, command } = await running(["a"], ["b"]);
  for (const name of ["a", "b"]) command(name).print("a line of output\n".repeat(9000));
  const { text, data } = await call("bash_output", { id: "*" });
  expect([text.length < 52_000, data.tasks.map(({ remaining_bytes }) => remaining_bytes > 0)]).toEqual([
    true,
    [true, true],
  ]);
});

test("a task that is named * is the only one meant", async () => {
  const { call, engine } = await running(["a"], ["*"]);
  expect((await call("bash_kill", { id: "*" })).data.task_id).toBe("bg-2");
  expect(engine.tasks.running.map(({ name }) => name)).toEqual(["a"]);
});

test("with wait, * means the watchers", async () => {
  const { call, change } = await fakeWatcher();
  await call("bash", { command: "job", background: true });
  await change("edit", true);
  const { data, ms } = await call("bash_output", { id: "*", wait: 60 });
  expect([data.tasks.map(({ name, round }) => [name, round.verdict]), ms < 5000]).toEqual([[["w", "failed"]], true]);
});

test("a kill of all stops dependants first, starts no turn, and says that nothing is left", async () => {
  const world = await running(
    ["db", { stdin: "pipe" }],
    ["api", { stdin: "pipe", after: ["db"] }],
    ["web", { stdin: "pipe", after: ["api"] }],
  );
  await world.pass(5000);
  for (const name of ["db", "api", "web"]) world.command(name).dyingMs = 500;
  const { text, data, ms } = await world.call("bash_kill", { id: "*" });
  expect([data.tasks.map(({ name }) => name), ms >= 1500]).toEqual([["web", "api", "db"], true]);
  expect(text).toMatch(/\nThey left no process or port\.$/);
  await world.pass(1000);
  expect(world.notice()).toBe("");
  expect((await world.call("bash_kill", { id: "*" })).text).toBe("No task is running.");
});

test("several are restarted, oldest first", async () => {
  const { call } = await running(["a"], ["b"]);
  expect(
    (await call("bash_kill", { id: "b|a", restart: true })).data.tasks.map(({ task_id, name }) => [task_id, name]),
  ).toEqual([
    ["bg-3", "a"],
    ["bg-4", "b"],
  ]);
});

test("a command waits for a kill that was written before it", async () => {
  const { begin, settle, command } = await running(["a"]);
  command("a").dyingMs = 2000;
  const [, next] = await settle(
    Promise.all([begin("bash_kill", { id: "*" }), begin("bash", { command: "b", background: true })]),
  );
  expect(next.ms).toBeGreaterThanOrEqual(2000);
});

test("a plain read comes after an earlier wait on another task", async () => {
  const { begin, settle, command, scheduler } = await running(["import"], ["worker"]);
  scheduler.schedule(() => command("worker").print("late\n"), 4000);
  scheduler.schedule(() => command("import").exit(0), 5000);
  const [, read] = await settle(
    Promise.all([begin("bash_output", { id: "import", wait: 60 }), begin("bash_output", { id: "worker" })]),
  );
  expect(read.data.output).toBe("up\nlate\n");
});
