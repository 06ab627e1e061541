import * as fc from "fast-check";
import { expect, test } from "vitest";
import { afterCrash } from "../../src/engine/starting/crash-loop.ts";
import { infoOf } from "../../src/pi/task-states.ts";
import { taskLine } from "../../src/wording/task.ts";
import { fakeTools } from "../support/fake-tools.ts";

async function service(more = {}) {
  const world = fakeTools();
  await world.call("bash", { command: "serve", name: "api", respawn: true, waitFor: "up", ...more }, () => {
    world.command().ports = more.server ? [3000] : [];
    world.command().print("up\n");
  });
  const line = () => taskLine(world.engine.tasks.get("api").facts, world.now());
  return { ...world, line, task: world.engine.tasks.get("api") };
}

test("a crash is no end: the task is down until its next run is ready, and the model hears without being woken", async () => {
  const { command, pass, task, line, engine, notice, call } = await service({ server: true });
  const events = [];
  engine.events.subscribe(({ type }) => events.push(type));
  const first = command();
  first.finish("Error: lost the queue\n", 3);
  await pass(100);
  expect(task.facts).toMatchObject({ ports: [], standing: { isReady: false } });
  expect(line()).toContain("running, but crashed (code 3) and about to restart |");
  await call("bash", { command: "test", name: "check", after: ["api"], background: true });

  await pass(5000);
  expect([first.isDisposed, command() === first, notice()]).toEqual([true, false, ""]);
  expect(engine.tasks.get("check").status.kind).toBe("waiting");
  command().ports = [3000];
  command().print("up\n");
  await pass(5000);
  expect(engine.tasks.get("check").status.kind).toBe("running");
  expect(engine.notices.hasWaking).toBe(false);
  expect(notice()).toMatch(/bg-1 \(api\) crashed \(code 3\) and was started again \(restart 1\).*lost the queue/s);
  expect((await call("bash_output", { id: "api" })).data).toMatchObject({ task_id: "bg-1", restarts: 1 });
  expect(events).not.toContain("ended");
});

test("a loop of crashes waits ever longer, and is given up in one notice with the last run's cause", async () => {
  const { command, pass, task, now, engine, hear } = await service();
  const [starts, from] = [[], now()];
  while (!task.facts.hasEnded) {
    if (command().isRunning) {
      starts.push(now() - from);
      command().finish(`Error: attempt ${starts.length} failed\n`, 1);
    }
    await pass(100);
  }
  expect(starts).toEqual([0, 500, 1500, 3500, 7500, 15_500, 23_500, 31_500]);
  expect(engine.notices.hasWaking).toBe(true);
  expect(hear()).toMatchObject([
    {
      event: expect.stringContaining("given up after 7 restarts"),
      output: "[8 lines skipped]\n9: Error: attempt 8 failed",
    },
  ]);
});

test("crashes with no recovery between them end within a minute, and a recovery starts the count afresh", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(14_999), { minLength: 7, maxLength: 7 }), (lengths) => {
      let [at, loop] = [0, afterCrash(undefined, 0, 0, true)];
      for (const ms of lengths) {
        expect(afterCrash(loop, at + 20_000, 15_000, true).delayMs).toBe(500);
        at += loop.delayMs + ms;
        loop = afterCrash(loop, at, ms, true);
        if (!loop.delayMs) break;
      }
      expect(loop.delayMs).toBeUndefined();
      expect(at).toBeLessThan(60_000);
    }),
  );
});

test.each([
  ["exit code 0", ({ command }) => command().exit(0), { kind: "exited", code: 0 }],
  ["a kill", ({ call }) => call("bash_kill", { id: "api" }), { reason: "killed by agent" }],
  [
    "a kill between two runs",
    async ({ command, pass, call }) => {
      command().exit(1);
      await pass(100);
      await call("bash_kill", { id: "api" });
    },
    { reason: "killed by agent" },
  ],
  [
    "its deadline between two runs",
    async ({ command, pass, now }) => {
      await pass(9800 - now());
      command().exit(1);
    },
    { reason: "timed out" },
  ],
  [
    "its log limit",
    ({ command }) => {
      command().events.next({ type: "limit", reason: "log limit passed" });
      command().exit(143);
    },
    { reason: "log limit passed" },
  ],
  [
    "a start that fails",
    ({ command, engine }) => {
      engine.platform.launch = () => Promise.reject(new Error("no such shell"));
      command().exit(1);
    },
    { reason: "start failed", detail: "no such shell" },
  ],
])("%s ends it for good", async (_, end, status) => {
  const world = await service({ timeout: 10 });
  const first = world.command();
  await end(world);
  await world.pass(60_000);
  expect(world.task.status).toMatchObject(status);
  expect([world.command() === first, first.isDisposed]).toEqual([true, true]);
});

test("the deadline counts from the first start", async () => {
  const { command, pass, task } = await service({ timeout: 10 });
  command().exit(1);
  await pass(20_000);
  expect(task.facts).toMatchObject({ restarts: 1, killReason: "timed out", runtimeMs: 10_000 });
});

test("a start returns at a crash, and respawn is refused with detach and for a remote command", async () => {
  const { call, command, engine } = fakeTools();
  const { text } = await call("bash", { command: "srve", server: true, respawn: true }, () =>
    command().finish("srve: command not found\n", 127),
  );
  expect(text).toMatch(/crashed \(code 127\), and is being started again.*command not found/s);
  expect((await call("bash", { command: "x", respawn: true, detach: true })).text).toContain("cannot be combined");
  engine.host.plan = async () => ({ route: { location: "SSH host" } });
  expect((await call("bash", { command: "x", respawn: true })).text).toContain("only on this machine");
});

test("since marks each restart in its time, and other extensions get the count", async () => {
  const { command, pass, call, engine, task } = await service();
  for (const code of [3, 4]) {
    command().finish(`down ${code}\n`, code);
    await pass(20_000);
    command().print("up\n");
    await pass(1000);
  }
  const read = async (since) =>
    (await call("bash_output", { id: "api", since })).data.output.replace(/^\[\d.*\n/gm, "");
  const second = "[crashed (code 4) and was started again (restart 2)]\nup\n";
  expect(await read("5m")).toBe(
    `up\ndown 3\n[crashed (code 3) and was started again (restart 1)]\nup\ndown 4\n${second}`,
  );
  expect(await read("5s")).toBe("up\n");
  expect(infoOf(engine, task).restarts).toBe(2);

  task.dispatch({ type: "respawned", restarts: 2, logOffset: 0, at: 0 }); // as a stored task is replayed
  expect((await call("bash_output", { id: "api", since: "5m" })).text).toContain("lack of a time: 2 restarts of bg-1");
});

test("a call about every task waits for a start with respawn in the same response", async () => {
  const { begin, settle, engine } = fakeTools();
  const started = begin("bash", { command: "work", respawn: true });
  const killed = await settle(begin("bash_kill", { id: "*" }));
  await settle(started);
  expect(killed.text).toContain("bg-1 stopped");
  expect(engine.tasks.running).toEqual([]);
});

test("a server that only reads its stdin is found out, with respawn as without", async () => {
  for (const respawn of [false, true]) {
    const { call, command } = fakeTools();
    const { text } = await call("bash", { command: "cat", server: true, respawn }, () => {
      command().readsInput = async () => true;
    });
    expect(text).toContain("it is only reading its stdin");
  }
});
