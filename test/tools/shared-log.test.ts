// Whether a verdict is about the files as they are, when two watchers share a task's log.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";
import { FAIL, PASS } from "../support/fake-watchers.ts";

const NAMES = ["a", "b"];

/** Watcher `a` runs for `a.ts` and `b` for `b.ts`, and each has been seen to. Their options are those of `fakeWatcher`. */
async function twoWatchers(...options) {
  const world = fakeTools({ files: ["a.ts", "b.ts"], logLimitBytes: 0 });
  const [a, b] = NAMES.map((name, index) => {
    const { debounceMs = 50, runMs = 1000, drops = false, announces = true } = options[index] ?? {};
    const print = (text) => world.command("w").print(text.replace(/^(?=.)/gm, `[${name}] `));
    const tool = { isBroken: false, isRunning: false, isQueued: false, due: undefined, run, react };
    function run() {
      const { isBroken } = tool;
      Object.assign(tool, { isRunning: true, isQueued: false });
      if (announces) print("File change detected. Starting compilation...\n");
      for (let ms = 0; ms < runMs; ms += 100)
        world.scheduler.schedule(() => (world.command("w").cpuSeconds += 0.1), ms);
      world.scheduler.schedule(() => {
        print(isBroken ? FAIL : PASS);
        tool.isRunning = false;
        if (tool.isQueued) react();
      }, runMs);
    }
    function react() {
      tool.due?.unsubscribe();
      tool.due = world.scheduler.schedule(() => {
        if (tool.isRunning) tool.isQueued = !drops;
        else run();
      }, debounceMs);
    }
    return tool;
  });
  const tools = { a, b };
  async function change(name, isBroken) {
    await world.edit(`${name}.ts`);
    tools[name].isBroken = isBroken;
    tools[name].react();
  }
  await world.call("bash", { command: "watch", watcher: true, name: "w" }, () => [a.run(), b.run()]);
  for (const name of NAMES) await world.pass(20_000).then(() => change(name, false));
  await world.pass(20_000);
  async function verdict() {
    const { round } = (await world.call("bash_output", { id: "w", wait: 60 })).data;
    return [round.verdict, round.fresh];
  }
  return { pass: world.pass, change, verdict, isBroken: () => a.isBroken || b.isBroken };
}

test("one's later start does not vouch for a change that the other dropped", async () => {
  const { change, pass, verdict } = await twoWatchers({ drops: true, runMs: 3000 });
  await change("a", false);
  await pass(1000).then(() => change("a", true));
  await pass(1000).then(() => change("b", false));
  expect(await verdict()).toEqual(["passed", false]);
});

test("one that starts without a word is known for that, though the other ran last", async () => {
  const { change, pass, verdict } = await twoWatchers({ announces: false, drops: true, runMs: 310 }, { runMs: 100 });
  await change("a", false);
  await pass(200).then(() => change("a", true));
  expect(await verdict()).toEqual(["passed", false]);
});

test("one's later round does not put in doubt a change that the other ran for", async () => {
  const { change, pass, verdict } = await twoWatchers({ runMs: 10 }, { runMs: 10 });
  await change("a", false);
  await pass(600).then(() => change("b", false));
  expect(await verdict()).toEqual(["passed", true]);
});

test("two that take turns are not taken to run for each other's files", async () => {
  const { change, pass, verdict } = await twoWatchers({ debounceMs: 0, runMs: 301 }, { debounceMs: 0, runMs: 100 });
  for (const name of ["a", "b", "a", "b"]) await pass(200).then(() => change(name, false));
  expect(await verdict()).toEqual(["passed", true]);
});

test("no fresh pass is false, and two that drop nothing and say when they begin always give the true verdict", () => {
  const tool = fc.record({
    debounceMs: fc.nat(900),
    runMs: fc.integer({ min: 100, max: 4000 }),
    drops: fc.boolean(),
    announces: fc.boolean(),
  });
  const step = fc.record({
    gap: fc.integer({ min: 200, max: 3000 }),
    name: fc.constantFrom(...NAMES),
    breaks: fc.boolean(),
  });
  const property = fc.asyncProperty(tool, tool, fc.array(step, { minLength: 1, maxLength: 4 }), async (a, b, steps) => {
    const { change, pass, verdict, isBroken } = await twoWatchers(a, b);
    for (const { gap, name, breaks } of steps) await pass(gap).then(() => change(name, breaks));
    const [said, isFresh] = await verdict();
    if (isBroken()) expect([said, isFresh]).not.toEqual(["passed", true]);
    // Two runs with no sign between them are one round, which fails if either did.
    if (!a.announces || !b.announces) return;
    if (isFresh) expect(said).toBe(isBroken() ? "failed" : "passed");
    else expect(a.drops || b.drops).toBe(true);
  });
  return fc.assert(property, { numRuns: 60 });
});

/** Starts `w`, which prints `lines` at their times, and a command after it. */
async function startWith(args, lines) {
  const world = fakeTools({ files: ["a.ts"], logLimitBytes: 0 });
  const started = await world.call("bash", { command: "pnpm dev", name: "w", ...args }, () => {
    const command = world.command("w");
    if (args.server) command.ports = [80];
    for (const [ms, text] of lines) world.scheduler.schedule(() => command.print(text), ms);
  });
  const { data } = await world.call("bash", { command: "deploy", background: true, after: ["w"] });
  await world.pass(60_000);
  return { ...world, started, hasRun: world.engine.tasks.get(data.task_id).facts.hasRun };
}
const ANNOUNCED = [0, "web dev$ vite\napi dev$ tsx watch main.ts\n"];
const WEB_IS_UP = [100, "web dev: ready in 80 ms\n"];

test.each([
  ["api dev: listening on http://127.0.0.1:81\n", true],
  ["api dev: Error: no total\napi dev: Node.js v24.1.0\n", false],
])("what comes after two servers waits for the slower one to say %j", async (text, runs) => {
  const { hasRun } = await startWith({ server: true }, [ANNOUNCED, WEB_IS_UP, [4000, text]]);
  expect(hasRun).toBe(runs);
});

test("a start names the command that has given no result", async () => {
  const { started } = await startWith({ watcher: true }, [ANNOUNCED, WEB_IS_UP]);
  expect(started.text).toContain("round 1 passed (no result yet from api dev)");
});

test("an old build that serves does not pass a start, if the new one then crashes", async () => {
  const { started, hasRun } = await startWith({ watcher: true, server: true }, [
    [0, "[tsc] Starting compilation in watch mode...\n[tsc] \n[api] [nodemon] starting `node run.js`\n"],
    [300, "[api] listening on http://127.0.0.1:80\n"],
    [1000, `[tsc] ${PASS}`],
    [1200, "[api] [nodemon] restarting due to changes...\n[api] [nodemon] starting `node run.js`\n"],
    [1800, "[api] Error: no total\n[api] [nodemon] app crashed - waiting for file changes before starting...\n"],
  ]);
  expect([started.data.round.verdict, hasRun]).toEqual(["failed", false]);
});

test("a late step of the model's start that fails wakes it", async () => {
  const late = [8000, `Starting compilation in watch mode...\n${FAIL}`];
  const { started, hear } = await startWith({ watcher: true }, [[0, "Compiled successfully in 812ms\n"], late]);
  expect(started.data.round.verdict).toBe("passed");
  expect(hear()).toContainEqual(expect.objectContaining({ event: "bg-1 (w) round 2 failed", held: false }));
});

test("nothing runs after a pass that leaves an earlier failure in doubt", async () => {
  const { started, hasRun } = await startWith({ watcher: true }, [
    [0, FAIL],
    [100, " RERUN  a.ts\n"],
    [900, "Tests  1 passed (1)\nWaiting for file changes...\n"],
  ]);
  expect([started.text, hasRun]).toEqual([expect.stringContaining("an earlier failure may still stand"), false]);
});
