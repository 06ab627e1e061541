import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stateWords } from "../../src/wording/task.ts";
import { fakeEngine } from "../support/fake-engine.ts";

const BEGIN = "File change detected. Starting compilation...\n";
const PASS = "Found 0 errors. Watching for file changes.\n";
const fail = (name = "a") => `${name}.ts(1,1): error TS2322: wrong type\nFound 1 error. Watching for file changes.\n`;
const briefly = (heard) =>
  heard.map(({ event, held }) => `${event.replace(/^bg-\d+ |:.*/g, "")}${held ? ", held" : ""}`);

async function service(spec, first = "") {
  const world = fakeEngine({ logLimitBytes: 0 });
  const { task, command } = await world.start(spec);
  if (spec.server) command.ports = [80];
  command.print(first);
  await world.pass(5000);
  world.hear();
  const at = (ms, act) => world.scheduler.schedule(typeof act === "string" ? () => command.print(act) : act, ms);
  return {
    ...world,
    task,
    command,
    at,
    edit: (made = "edit") => (made === "edit" ? world.edit() : world.shell()),
    work(fromMs, toMs) {
      for (let ms = fromMs; ms < toMs; ms += 100) at(ms, () => (command.cpuSeconds += 0.1));
    },
    async verdict() {
      const known = world.engine.wait.forVerdict(task, {}).then(() => task.facts.standing);
      const { round, isFresh, after } = await world.outcome(known, 60_000);
      return [round?.number, round?.verdict, isFresh, after];
    },
  };
}
const watcher = () => service({ watcher: true }, PASS);

describe("a wait on a watcher gives", () => {
  test("the round that began after the edit, never the one before", async () => {
    const { edit, at, verdict } = await watcher();
    await edit();
    at(500, BEGIN);
    at(1500, fail());
    expect(await verdict()).toEqual([2, "failed", true, 1750]);
  });

  test("the older verdict, if nothing stirs for 3 s", async () => {
    const { edit, verdict } = await watcher();
    await edit();
    expect(await verdict()).toEqual([1, "passed", false, 3400]);
  });

  test("the late round of a tool that works in silence", async () => {
    const { edit, at, work, verdict } = await watcher();
    await edit();
    work(0, 9000);
    at(9000, fail());
    expect(await verdict()).toEqual([2, "failed", true, 9650]);
  });

  test("not the silent run that was under way at the edit", async () => {
    const { edit, at, work, verdict } = await watcher();
    await edit();
    work(0, 6000);
    at(1000, PASS);
    at(6000, fail());
    expect((await verdict()).slice(1, 3)).toEqual(["failed", true]);
  });

  test("the last of the rounds that one command set off", async () => {
    const { engine, at, verdict } = await watcher();
    await engine.changes.begin("command", { spec: {} });
    at(100, BEGIN + PASS);
    at(5000, () => engine.changes.end("command"));
    at(5300, BEGIN + fail());
    expect((await verdict()).slice(0, 3)).toEqual([3, "failed", true]);
  });

  test("an answer, though a server never stops logging", async () => {
    const { edit, at, verdict } = await service({ watcher: true }, "listening on :80\n");
    for (let ms = 0; ms < 60_000; ms += 300) at(ms, "GET /health 200\n");
    await edit();
    const [, said, , after] = await verdict();
    expect([said, after < 10_000]).toEqual(["unclear", true]);
  });

  test("a fresh verdict only if it is about the last edit, whatever the timing", () => {
    const edits = fc.array(fc.record({ gap: fc.nat(2500), breaks: fc.boolean() }), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(edits, fc.nat(900), fc.nat(4000), async (plan, debounce, buildMs) => {
      const { edit, at, work, pass, now, verdict } = await watcher();
      let [isBroken, freeAt] = [false, 0];
      for (const { gap, breaks } of plan) {
        await pass(gap);
        await edit();
        isBroken = breaks;
        // Each edit queues a build, which reads the files as it begins.
        const begin = Math.max(debounce, freeAt - now());
        freeAt = now() + begin + buildMs + 1;
        work(begin, begin + buildMs);
        at(begin, BEGIN);
        at(begin, () => at(buildMs, isBroken ? fail() : PASS));
      }
      expect((await verdict()).slice(1, 3)).toEqual([isBroken ? "failed" : "passed", true]);
    });
    return fc.assert(property, { numRuns: 40 });
  });
});

describe("unasked", () => {
  async function heardAfter(...steps) {
    const world = await watcher();
    const heard = [];
    for (const step of steps) {
      if (step === "edit" || step === "command") await world.edit(step);
      else if (step === "hear") heard.push(...briefly(world.hear()));
      else if (step === "read")
        await world.engine.reads.markRead(world.task, { offset: world.task.log.written(), skip: 0 });
      else if (step === "later") await world.pass(60_000);
      else {
        world.command.print(BEGIN + step);
        await world.pass(1000);
      }
    }
    return [...heard, ...briefly(world.hear())];
  }

  test.each([
    ["a failure after the model's edit wakes it", ["edit", fail()], ["round 2 failed"]],
    ["so does one after its command", ["command", fail()], ["round 2 failed"]],
    ["once", ["edit", fail(), "hear", fail("b")], ["round 2 failed"]],
    ["but not if it has read it", ["edit", fail(), "read"], []],
    ["or if it is mended before it is told", ["edit", fail(), PASS], []],
    [
      "another failure after another edit wakes it again",
      ["edit", fail(), "hear", "edit", fail("b")],
      ["round 2 failed", "round 3 failed"],
    ],
    ["the same failure does not", ["edit", fail(), "hear", "edit", fail()], ["round 2 failed"]],
    ["a person's failure rides along", ["command", "later", fail()], ["round 2 failed, held"]],
    ["also straight after the model's edit was answered", ["edit", PASS, fail()], ["round 3 failed, held"]],
    ["only the newest", [fail(), PASS, fail("b")], ["round 4 failed, held"]],
    ["a pass rides along", ["edit", fail(), "hear", "edit", PASS], ["round 2 failed", "round 3 passed, held"]],
    ["an unchanged verdict says nothing", ["edit", PASS, PASS], []],
  ])("%s", async (_name, steps, expected) => expect(await heardAfter(...steps)).toEqual(expected));
});

describe("a server whose port closes", () => {
  async function crashing(spec = {}) {
    const world = await service({ server: true, ...spec }, "old line\nlistening on :80\n");
    const crash = () => {
      world.command.print("Error: boom\n    at main (a.js:1:1)\n");
      world.command.ports = [];
    };
    return { ...world, crash };
  }

  test("after the model's edit wakes it, with what it printed since it was healthy", async () => {
    const { edit, at, crash, pass, hear, command } = await crashing();
    await edit();
    at(300, crash);
    await pass(2300);
    expect(hear()).toEqual([]);
    await pass(500);
    expect(hear()).toMatchObject([
      { event: "bg-1 stopped listening on port 80", held: false, output: "" },
      { event: "bg-1 round 2 failed", held: false, output: "Error: boom\n    at main (a.js:1:1)" },
    ]);
    command.ports = [80];
    await pass(1000);
    expect(briefly(hear())).toEqual(["is listening again on port 80, held"]);
  });

  test("by itself rides along, and is dropped if it listens again first", async () => {
    const { crash, pass, hear, engine, command } = await crashing();
    crash();
    await pass(5000);
    expect(engine.attention.state.due).toMatchObject([{ kind: "stopped-listening", held: true }]);
    command.ports = [80];
    await pass(1000);
    expect(hear()).toEqual([]);
  });

  test("for a restart, or to move to another port, says nothing", async () => {
    const { edit, at, pass, hear, command, task } = await crashing();
    await edit();
    command.ports = [];
    at(1900, () => command.ports.push(81));
    await pass(10_000);
    expect([hear(), task.state.ports]).toEqual([[], [81]]);
  });

  test("under its watcher is one message, with the output once", async () => {
    const { edit, at, crash, pass, hear } = await crashing({ watcher: true });
    await edit();
    at(100, "Restarting\n");
    at(200, crash);
    const messages = [];
    for (let step = 0; step < 100; step++) messages.push(await pass(100).then(hear));
    expect(
      messages
        .filter(({ length }) => length > 0)
        .map((heard) => heard.map(({ output }) => output.includes("boom")).sort()),
    ).toEqual([[false, true]]);
  });
});

test("a debugger's port does not make a server ready", async () => {
  const { start, pass } = fakeEngine();
  const { task, command } = await start({ server: true });
  command.ports = [9229];
  await pass(1500);
  expect(task.state.ready).toBeUndefined();
  command.ports.push(9300);
  await pass(150);
  expect([task.state.ready, task.state.ports]).toEqual([{ port: 9300 }, [9300]]);
});

describe("a task that comes after others", () => {
  async function behind(...specs) {
    const world = fakeEngine();
    const firsts = await Promise.all(specs.map((spec) => world.start(spec)));
    const after = firsts.map(({ task }) => ({ name: task.id, task: Promise.resolve(task) }));
    const { task } = await world.start({ timeout: 5 }, "start", { after });
    const words = async (ms = 1000) => (await world.pass(ms)) ?? stateWords(task.facts);
    return { ...world, task, words, commands: firsts.map(({ command }) => command) };
  }

  test("waits for jobs to succeed and services to be ready, and its deadline counts from its start", async () => {
    const { words, commands } = await behind({}, { server: true }, { waitFor: "up" });
    const seen = [await words(10_000)];
    for (const step of [() => commands[0].exit(0), () => commands[1].ports.push(80), () => commands[2].print("up\n")]) {
      step();
      seen.push(await words());
    }
    expect([...seen, await words(4000)]).toEqual(["waiting", "waiting", "waiting", "running", "killed (timed out)"]);
  });

  test.each([
    ["a job fails", {}, (command) => command.exit(1)],
    ["a service ends before it is ready", { server: true }, (command) => command.exit(0)],
    [
      "a server shows a crash and goes quiet",
      { server: true },
      (command) => command.print("Error: boom\n    at a.js:1:1\n"),
    ],
    ["a watcher's first round fails", { watcher: true }, (command) => command.print(fail())],
  ])("never runs if %s", async (_name, spec, act) => {
    const { words, commands, task } = await behind({}, spec);
    act(commands[1]);
    expect([await words(5000), task.execution]).toEqual([
      expect.stringMatching(/^killed \(dependency failed\), bg-2 /),
      undefined,
    ]);
  });

  test("never runs once it has been killed", async () => {
    const { engine, words, commands, task } = await behind({});
    await engine.stop(task, { reason: "killed by user" });
    commands[0].exit(0);
    expect([await words(), task.execution]).toEqual(["killed (killed by user)", undefined]);
  });
});

test("a server is waited for through a restart that cuts another short, though its port stays open", async () => {
  const { edit, at, verdict } = await service({ server: true, watcher: true }, "listening on :80\n");
  await edit();
  at(800, "restarting due to changes...\n");
  at(1400, "restarting due to changes...\n");
  at(3600, "Error: boom\n    at main (a.js:1:1)\n");
  expect((await verdict()).slice(0, 2)).toEqual([3, "failed"]);
});
