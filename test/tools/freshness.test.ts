// Whether a verdict is about the files as they are, through the tools.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";
import { FAIL, fakeWatcher, PASS } from "../support/fake-watchers.ts";

const JEST = { announces: false, drops: true, timed: true, sleeps: true, runMs: 3000 };
const roundOf = ({ data: { round } }) => [round.verdict, round.fresh];

test("a command that changes no file leaves the verdict fresh, at once", async () => {
  const { shell, verdict } = await fakeWatcher();
  await shell();
  expect(await verdict()).toMatchObject({ ms: 0, data: { round: { number: 1, verdict: "passed", fresh: true } } });
});

test("a watcher that has ended has no fresh verdict, whatever has changed since", async () => {
  const { command, pass, edit, verdict } = await fakeWatcher();
  command("w").exit(0);
  await pass(1000);
  await edit("a.ts");
  expect(roundOf(await verdict())).toEqual(["passed", false]);
});

test("where the files cannot be read, any command counts as a change", async () => {
  const { shell, verdict } = await fakeWatcher({ settings: { files: undefined } });
  await shell();
  expect(await verdict()).toMatchObject({
    text: expect.stringContaining("no rebuild since your last command"),
    data: { round: { fresh: false } },
  });
});

test("a change that a tool drops during a run is said to be so, with the remedy, and holds back what comes after", async () => {
  const { change, pass, verdict, runsAfter } = await fakeWatcher(JEST);
  await change("edit", false);
  await pass(1500);
  await change("edit", true);
  const dropped = await verdict();
  expect(roundOf(dropped)).toEqual(["passed", false]);
  expect(dropped.text).toMatch(/a\.ts changed during its last run, and it has not run again.*touch a\.ts/);
  expect(await runsAfter()).toBe(false);
  await change("sed", true);
  expect(roundOf(await verdict())).toEqual(["failed", true]);
});

test("a change after a run's first output is not seen by it, however short a time its last step took", async () => {
  const { command, tool, change, pass, verdict, runsAfter } = await fakeWatcher({ announces: false });
  tool.isWatching = false;
  await change("edit", false);
  await pass(100);
  command("w").print("   Compiling c v0.1.0\n");
  await pass(700);
  await change("edit", true);
  await pass(700);
  command("w").print("running 1 test\ntest result: ok. 1 passed; 0 failed; finished in 0.01s\n");
  expect(roundOf(await verdict())).toEqual(["passed", false]);
  expect(await runsAfter()).toBe(false);
});

test("a watcher that loses its watch within one command gives no fresh pass", async () => {
  const { change, shell, pass, tool, verdict, runsAfter } = await fakeWatcher();
  await shell(async () => {
    await change("person", false);
    await pass(2000);
    tool.isWatching = false;
    await change("person", true);
  });
  const lost = await verdict();
  expect([...roundOf(lost), lost.text]).toEqual(["passed", false, expect.stringContaining("lost its watch")]);
  expect(await runsAfter()).toBe(false);
});

test("a file that the watcher has no use for holds nothing back", async () => {
  const { change, verdict, runsAfter } = await fakeWatcher();
  await change("sed", false, "README.md");
  expect((await verdict()).text).toContain("no rebuild since README.md changed");
  expect(await runsAfter()).toBe(true);
});

test("a wait, a plain read and the list give one answer after a rebuild during a command", async () => {
  const { change, shell, pass, verdict, call } = await fakeWatcher();
  await shell(() => change("person", true).then(() => pass(5000)));
  const answers = [
    await verdict(),
    await call("bash_output", { id: "w" }),
    { data: (await call("bash_tasks")).data.tasks[0] },
  ];
  expect(answers.map(roundOf)).toEqual(Array(3).fill(["failed", true]));
  expect(answers[1].text).not.toContain("older");
});

test("a plain read knows of the person's save", async () => {
  const { change, call } = await fakeWatcher();
  await change("person", true);
  expect(roundOf(await call("bash_output", { id: "w" }))).toEqual(["passed", false]);
});

describe("what a build writes is no change", () => {
  test("at once, if it made the file", async () => {
    const { change, tool, verdict } = await fakeWatcher();
    tool.writes = ["a.js"];
    for (const isBroken of [true, false]) {
      await change("edit", isBroken);
      expect(roundOf(await verdict())).toEqual([isBroken ? "failed" : "passed", true]);
    }
  });

  test("from the third run on, if git tracks it", async () => {
    const { change, tool, verdict } = await fakeWatcher();
    tool.writes = ["README.md"];
    const fresh = [];
    for (let run = 0; run < 4; run++)
      fresh.push(
        await change("edit", false)
          .then(verdict)
          .then(({ data }) => data.round.fresh),
      );
    expect(fresh).toEqual([false, false, true, true]);
  });

  test("nor is a data file that some program keeps writing", async () => {
    const { save, pass, verdict } = await fakeWatcher();
    const waits = [];
    for (let write = 0; write < 2; write++) {
      save("data/rows");
      await pass(100);
      waits.push(await verdict());
    }
    expect([...waits.map(roundOf), waits[1].ms]).toEqual([["passed", true], ["passed", true], 0]);
  });
});

test.each([
  ["edit", false],
  ["sed", false],
  ["person", true],
])("a failure after a change by %s is held: %s", async (by, held) => {
  const { change, shell, pass, hear } = await fakeWatcher();
  await shell();
  await pass(100);
  await change(by, true);
  await pass(5000);
  expect(hear()).toMatchObject([{ event: "bg-1 (w) round 2 failed", held }]);
});

test("no pass is fresh and nothing runs on broken code, whatever the tool and the timing", () => {
  const tools = fc.record({
    debounceMs: fc.nat(900),
    runMs: fc.integer({ min: 100, max: 4000 }),
    drops: fc.boolean(),
    sleeps: fc.boolean(),
  });
  const kinds = fc.constantFrom({}, { announces: false, timed: true }, { announces: false });
  const step = fc.record({
    gap: fc.integer({ min: 200, max: 3000 }),
    by: fc.constantFrom("edit", "sed"),
    isBroken: fc.boolean(),
  });
  const property = fc.asyncProperty(
    tools,
    kinds,
    fc.array(step, { minLength: 1, maxLength: 4 }),
    async (tool, kind, steps) => {
      const { change, pass, verdict, runsAfter } = await fakeWatcher({ ...tool, ...kind });
      for (const { gap, by, isBroken } of steps) await pass(gap).then(() => change(by, isBroken));
      const truth = steps.at(-1).isBroken ? "failed" : "passed";
      const [said, isFresh] = roundOf(await verdict());
      if (isFresh) expect(said).toBe(truth);
      else expect(tool.drops || kind.announces === false).toBe(true);
      if (truth === "failed") expect(await runsAfter()).toBe(false);
    },
  );
  return fc.assert(property, { numRuns: 60 });
});

test.each([
  ["fails", FAIL, "failed"],
  ["passes", PASS, "passed"],
])("a start gives the verdict of a watcher that %s, not that of the step before it", async (_word, result, verdict) => {
  const world = fakeTools({ files: ["a.ts"], logLimitBytes: 0 });
  const { data } = await world.call("bash", { command: "generate && watch", watcher: true, name: "w" }, () => {
    const command = world.command("w");
    command.print("Built in 20 ms\n");
    world.scheduler.schedule(() => command.print("Starting compilation in watch mode...\n"), 400);
    world.scheduler.schedule(() => command.print(result), 1500);
  });
  expect(data.round).toEqual({ number: 2, verdict, fresh: true });
});
