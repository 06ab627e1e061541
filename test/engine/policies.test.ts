import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { wording } from "../../src/wording/notice.ts";
import { stateWords } from "../../src/wording/task.ts";
import { fakeEngine } from "../support/fake-engine.ts";

const events = (heard) => heard.map(({ event }) => event);

describe("the deadline", () => {
  test("stops a task with grace, and a foreground command with none", async () => {
    const { start, pass } = fakeEngine();
    const all = [await start({ timeout: 5 }), await start({ timeout: 5 }, "run")];
    await pass(10_000);
    expect(all.map(({ task, command }) => [stateWords(task.facts), command.stops])).toMatchObject([
      ["killed (timed out)", [{ at: 5000, signal: "SIGTERM", graceMs: 3000 }]],
      ["killed (timed out)", [{ at: 5000, signal: "SIGKILL" }]],
    ]);
  });

  test("by default is for jobs only, and counts from a late promotion", async () => {
    const { start, pass } = fakeEngine({ defaultTimeoutSeconds: 60 });
    const [job, server, late] = [await start(), await start({ stdin: "pipe" }), await start({}, "run")];
    await pass(100_000);
    await late.promote();
    await pass(100_000);
    expect([job, server, late].map(({ command }) => command.stops[0]?.at)).toEqual([60_000, undefined, 160_000]);
  });

  test("spares what a command left running", async () => {
    const { start, pass } = fakeEngine();
    const { task, command } = await start({ timeout: 5 });
    command.leftovers = true;
    command.exit(0);
    await pass(10_000);
    expect([stateWords(task.facts), command.stops]).toEqual(["exited (code 0), left processes running", []]);
  });

  test("still reads as the reason when a kill arrives before the exit is reported", async () => {
    const { engine, start, pass } = fakeEngine();
    const { task, command } = await start({ timeout: 1 });
    command.reportMs = 2000;
    await pass(1500);
    void engine.kill(task, "model");
    await pass(5000);
    expect(stateWords(task.facts)).toBe("killed (timed out)");
  });
});

test.each([
  ["timed out", { timeout: 1 }, ""],
  ["log limit passed", {}, "x".repeat(10_001)],
])("a stop for being %s is tried again until it holds", async (reason, spec, output) => {
  const { start, pass } = fakeEngine();
  const { task, command } = await start(spec);
  command.rejects = 3;
  command.print(output);
  await pass(60_000);
  expect(task.status).toMatchObject({ kind: "killed", reason });
  expect(command.stops.slice(1).map(({ at }, index) => at - command.stops[index].at)).toEqual([250, 500, 1000]);
});

test("a foreground command outlives its log's failure, until it is promoted", async () => {
  const { start, pass } = fakeEngine();
  const { task, command, promote } = await start({}, "run");
  command.events.next({ type: "unlogged", bytes: Buffer.from("a") });
  await pass(1000);
  expect(task.status.kind).toBe("running");
  await promote();
  command.events.next({ type: "unlogged", bytes: Buffer.from("b") });
  await pass(1000);
  expect(stateWords(task.facts)).toBe("killed (log write failed)");
});

test("a promoted command whose log had failed is not said to have printed nothing", async () => {
  const { engine, start, pass } = fakeEngine();
  const { command, promote } = await start({}, "run");
  command.events.next({ type: "unlogged", bytes: Buffer.from("a") });
  await promote();
  command.exit(3);
  await pass(1000);
  expect(wording(engine.attention.state.due[0])).toMatchObject({
    event: expect.stringContaining("exited (code 3)"),
    advice: "Its log could not be written, so its last output is lost.",
  });
});

test("the older part of a rolled log does not pass for its end once the newest file is deleted", async () => {
  const { engine, start, pass } = fakeEngine();
  const { task, command } = await start({});
  const folder = mkdtempSync(join(tmpdir(), "pi-bg-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  task.log.path = join(folder, "bg-1.log");
  mkdirSync(`${task.log.path}.rolled`);
  writeFileSync(`${task.log.path}.rolled/v1-0-4-0`, "old\n");
  command.exit(0);
  await pass(1000);
  expect(wording(engine.attention.state.due[0]).advice).toContain("what it printed after the last roll is lost");
});

describe("output after the exit is awaited", () => {
  async function endsAt(leftovers, printsForMs) {
    const { start, pass, outcome, scheduler } = fakeEngine();
    const { task, command } = await start();
    command.leftovers = leftovers;
    command.events.next({ type: "exit", outcome: { kind: "exited", code: 0 } });
    for (let ms = 10; ms <= printsForMs; ms += 10) scheduler.schedule(() => command.print("x"), ms);
    await pass();
    return (
      await outcome(
        task.ended.forEach(() => {}),
        5000,
      )
    ).after;
  }
  // A leftover is looked for twice, 25 ms apart.
  test("for 100 ms of silence", async () => expect(await endsAt(true, 40)).toBe(175));
  test("for 1 s if it goes on", async () => expect(await endsAt(true, 3000)).toBe(1025));
  test("for 1 s if only the relay is slow", async () => expect(await endsAt(false, 0)).toBe(1000));
});

test("leftovers are looked after until they are gone", async () => {
  const { start, pass } = fakeEngine();
  const { task, command } = await start();
  command.leftovers = true;
  command.exit(0);
  await pass(5000);
  expect(command.isDisposed).toBe(false);
  command.leftovers = false;
  await pass(2000);
  expect([stateWords(task.facts), command.isDisposed]).toEqual(["exited (code 0)", true]);
});

test("a second kill waits for the first, and sends no second SIGTERM to a command that is cleaning up", async () => {
  const { engine, start, pass } = fakeEngine();
  const { task, command } = await start();
  command.dyingMs = 1000;
  const kills = [engine.kill(task, "user"), engine.kill(task, "model")];
  await pass(2000);
  expect((await Promise.all(kills)).map(({ isGone }) => isGone)).toEqual([true, true]);
  expect([stateWords(task.facts), command.stops.map(({ at }) => at)]).toEqual(["killed (killed by user)", [0, 1000]]);
});

describe("the model's kill of a command whose end is reported late", () => {
  async function killed(reportMs) {
    const world = fakeEngine();
    const { task, command } = await world.start();
    command.reportMs = reportMs;
    const status = world.engine.kill(task, "model").then(() => task.status.kind);
    return { ...world, status };
  }

  test("waits for the end, and no notice follows", async () => {
    const { status, pass, hear } = await killed(2900);
    await pass(10_000);
    expect([await status, hear()]).toEqual(["killed", []]);
  });

  test("does not count the time that Pi was suspended against that wait", async () => {
    const { status, pass, hear, scheduler } = await killed(5000);
    await pass(10);
    // On waking, every timer that has run out fires at once, and the exit is read just after them.
    for (const action of scheduler.actions) action.delay = Math.max(action.delay, 4990);
    await pass(10_000);
    expect([await status, hear()]).toEqual(["killed", []]);
  });

  test("is followed by a notice if its result could not give the end", async () => {
    const { status, pass, hear } = await killed(3100);
    await pass(10_000);
    expect([await status, events(hear())]).toEqual(["running", [expect.stringContaining("killed (killed by agent)")]]);
  });
});

test("a command that cannot be started is never listed", async () => {
  const { engine, start } = fakeEngine({ maxTasks: 1 });
  await expect(start({ command: "unstartable" })).rejects.toThrow("no such shell");
  const { task } = await start();
  expect(engine.tasks.all).toEqual([task]);
});

test("closing stops every command, listed or not, and gives up on one that does not answer", async () => {
  const { engine, start, outcome } = fakeEngine();
  const [task, foreground, stuck] = [await start(), await start({}, "run"), await start()];
  stuck.command.dyingMs = 60_000;
  expect(await outcome(engine.close(), 10_000)).toEqual({ 0: task.task, 1: stuck.task, after: 7000 });
  expect([task, foreground].map(({ task }) => stateWords(task.facts))).toEqual(Array(2).fill("killed (session ended)"));
});

test("only the newest 200 finished tasks are kept, and a dropped one is still told", async () => {
  const { engine, start, pass, hear } = fakeEngine();
  for (let count = 0; count < 205; count++) {
    (await start()).command.exit(0);
    await pass(1);
  }
  expect([engine.tasks.all.length, engine.tasks.all[0].id]).toEqual([200, "bg-6"]);
  expect(hear()).toHaveLength(205);
  expect(engine.attention.state.bookmarks.size).toBe(200);
});

describe("a watch", () => {
  async function watched(watch) {
    const world = fakeEngine();
    const started = await world.start();
    await world.engine.reads.watch(started.task, watch);
    return { ...world, ...started };
  }

  test("that repeats delays and counts its matches, and none follows a kill", async () => {
    const { engine, task, command, pass, hear } = await watched({ text: "hit", repeat: true });
    command.print("hit 1\n");
    await pass(300);
    expect(events(hear())).toEqual(['bg-1 printed 1 match for "hit"']);
    command.print("hit 2\nhit 3\n");
    await pass(9000);
    expect(hear()).toEqual([]);
    await pass(1000);
    expect(hear()).toMatchObject([{ output: "hit 2\nhit 3" }]);
    command.print("hit 4\n");
    void engine.kill(task, "model");
    await pass(20_000);
    expect(hear()).toEqual([]);
  });

  test("that is replaced hands over its delayed matches, and each is told once", async () => {
    const { engine, task, command, pass, hear } = await watched({ text: "hit", repeat: true });
    command.print("hit 1\n");
    await pass(1000);
    hear();
    command.print("hit 2\n");
    await pass(1000);
    await engine.reads.watch(task, { regex: "hit", repeat: true });
    command.print("hit 3\n");
    await pass(20_000);
    expect(hear().map(({ output }) => output)).toEqual(["hit 2", "hit 3"]);
  });

  test("sends its last matches with the task's end", async () => {
    const { command, pass, hear } = await watched({ text: "hit", repeat: true });
    command.print("hit\n");
    command.exit(0);
    await pass();
    expect(events(hear()).sort()).toEqual(["bg-1 exited (code 0) after 0s", 'bg-1 printed 1 match for "hit"']);
  });

  test("that kills tells of the match only with the end, and tries again if the kill fails", async () => {
    const { command, pass, hear } = await watched({ text: "hit", killOnMatch: true });
    command.rejects = 2;
    command.print("hit\n");
    await pass(1000);
    expect(hear()).toEqual([]);
    await pass(100);
    expect(events(hear()).sort()).toEqual(["bg-1 killed (killed on match) after 1s", 'bg-1 printed 1 match for "hit"']);
  });

  test("reports new output, or whether a silent task uses CPU", async () => {
    const { command, pass, hear } = await watched({ every: 5 });
    const heard = [];
    for (const step of [() => command.print("one\n"), () => command.cpuSeconds++, () => {}]) {
      await pass(1000);
      step();
      await pass(4000);
      heard.push(...events(hear()));
    }
    expect(heard).toEqual([
      "bg-1 running for 5s, 4 bytes of new output",
      "bg-1 running for 10s, no new output, using CPU",
      "bg-1 running for 15s, no new output, idle (not using CPU)",
    ]);
  });
});

test("a prompt is told after 2 s, once, and not after it was read", async () => {
  const { start, pass, hear, dispatch } = fakeEngine();
  const { task, command } = await start({ stdin: "pipe" });
  command.print("1) a\nPick? ");
  await pass(2000);
  expect(hear()).toEqual([]);
  await pass(10_000);
  expect(hear()).toMatchObject([{ event: "bg-1 is waiting for input", output: "1) a\nPick? " }]);
  command.print("\nSure? ");
  await pass(3000);
  dispatch({ type: "read", task, cursor: { offset: task.log.written(), skip: 0 } });
  expect(hear()).toEqual([]);
});
