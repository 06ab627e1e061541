// When output arrived: the marks, their file, and the policy that takes them.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { Subject, VirtualTimeScheduler } from "rxjs";
import { expect, onTestFinished, test } from "vitest";
import { clockOf } from "../../src/engine/clock.ts";
import { arrivals } from "../../src/engine/policies/arrivals.ts";
import { firstLinesOf, periodSince } from "../../src/engine/reading/timed.ts";
import { outsideFile } from "../../src/engine/store/outside-file.ts";
import { NO_PROCESS } from "../../src/engine/store/stored-task.ts";
import { sweep } from "../../src/engine/store/sweep.ts";
import { TaskLog } from "../../src/engine/store/task-log.ts";
import { Task } from "../../src/engine/task/task.ts";
import { compress } from "../../src/streams/log/compress.ts";
import { Timeline, thinned } from "../../src/streams/log/timeline.ts";
import { spanWords } from "../../src/wording/time.ts";
import { fakeEngine } from "../support/fake-engine.ts";

const NONCE = "0123456789abcdef";

function scratch() {
  const root = mkdtempSync(join(tmpdir(), "pi-bg-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, "session"));
  const path = join(root, "session/bg-1.log");
  writeFileSync(path, "");
  const scheduler = new VirtualTimeScheduler();
  const clock = clockOf(scheduler);
  const errors = [];
  return {
    root,
    path,
    errors,
    file: `${path}.times.v1`,
    pass(ms) {
      scheduler.maxFrames = scheduler.now() + ms;
      scheduler.flush();
      scheduler.frame = scheduler.maxFrames;
    },
    print(text) {
      appendFileSync(path, text);
      utimesSync(path, scheduler.now() / 1000, scheduler.now() / 1000);
    },
    /** One Pi's view of a detached task that began at time 0. */
    follow({ isListed = true, nonce = NONCE, sizeTicks = clock.sizeTicks } = {}) {
      const task = new Task("bg-1", { command: "job", cwd: "/" }, new TaskLog(path, nonce), { ...clock, sizeTicks });
      const list = () => task.dispatch({ type: "listed", id: "bg-1", listing: { startedBy: "model" } });
      if (isListed) list();
      task.dispatch({ type: "launched", launched: { execution: NO_PROCESS, poolId: "pool-0" }, at: 0 });
      const following = arrivals(task, { clock, logError: (_where, error) => errors.push(error.code) }).subscribe();
      return { task, list, leave: () => following.unsubscribe() };
    },
    /** As another program reads them. */
    async spans(...ends) {
      const task = new Task("bg-1", {}, new TaskLog(path, NONCE), clockOf(new VirtualTimeScheduler()));
      return spansOf(task, ...ends);
    },
  };
}

async function spansOf(task, ...ends) {
  const timeline = await task.output.timeline();
  return ends.map((end) => `${timeline.of({ end }).from}-${timeline.of({ end }).to}`);
}

test("output is dated to 250 ms, also that of a command from before its promotion", async () => {
  const world = fakeEngine();
  const { task, command, promote } = await world.run();
  for (const pause of [100, 60_000]) {
    await world.pass(pause);
    command.print("line\n");
  }
  await world.pass(1000);
  await promote();
  command.print("line\n");
  await world.pass(100);
  command.exit(0);
  await world.pass(5000);
  expect(await spansOf(task, 5, 10, 15)).toEqual(["0-250", "60000-60250", "61000-61200"]);
  expect(task.log.times.marks()).toHaveLength(5);
});

test("output that a suspended Pi passes on as it wakes is not dated to that moment", async () => {
  const { follow, print, pass, spans } = scratch();
  const sizeTicks = new Subject();
  follow({ sizeTicks });
  const lookAfter = (ms) => sizeTicks.next(pass(ms));
  lookAfter(250);
  lookAfter(4000);
  print("a\n");
  lookAfter(250);
  expect(await spans(2)).toEqual(["250-4500"]);
});

test("a command has no time file until it is listed", async () => {
  const { follow, print, pass, file, spans } = scratch();
  const { list } = follow({ isListed: false });
  pass(1100);
  print("a\n");
  pass(1000);
  expect(existsSync(file)).toBe(false);
  list();
  pass(250);
  expect([await spans(2), statSync(file).mode & 0o777]).toEqual([["1000-1250"], 0o600]);
});

test("what was printed while no Pi ran gets bounds, and two Pis agree", async () => {
  const { follow, print, pass, spans } = scratch();
  const first = follow();
  pass(5000);
  first.leave();
  pass(5000);
  print("a\n");
  pass(10_000);
  follow();
  pass(1000);
  follow();
  pass(1100);
  print("b\n");
  pass(1000);
  expect(await spans(2, 4)).toEqual(["5000-10010", "22000-22250"]);
});

test.each(["watched", "not watched"])("a log that is truncated while %s loses its old times", async (how) => {
  const { follow, print, pass, path, spans } = scratch();
  const pi = follow();
  print("a long line\n");
  pass(5000);
  if (how === "not watched") pi.leave();
  writeFileSync(path, "");
  print("a\n");
  expect(await spans(2)).toEqual(["0-5000"]);
  if (how === "not watched") follow();
  pass(2100);
  print("another long line\n");
  pass(1000);
  expect(await spans(2, 12)).toEqual(["0-5250", "7000-7250"]);
});

test("a torn line, a failed write and a deleted file cost no later mark", async () => {
  const { follow, print, pass, file, spans, errors } = scratch();
  follow();
  const printLater = () => [pass(1100), print("a\n"), pass(900)];
  printLater();
  appendFileSync(file, "\n[2000,");
  printLater();
  expect(await spans(2, 4)).toEqual(["1000-1250", "3000-3250"]);
  rmSync(file);
  mkdirSync(file);
  printLater();
  rmSync(file, { recursive: true });
  printLater();
  expect([await spans(6, 8), errors]).toEqual([["5000-5250", "7000-7250"], ["EISDIR"]]);
});

test("the times outlast gzip, are not another log's, and are swept with the log", async () => {
  const { follow, print, pass, path, root, file, spans } = scratch();
  const { leave } = follow();
  pass(1100);
  print("a\n");
  pass(1000);
  await compress(path);
  pass(1000);
  leave();
  expect(await spans(2)).toEqual(["1000-1250"]);
  expect(new TaskLog(path, "fedcba9876543210").times.marks()).toEqual([]);
  for (const [aged, left] of [
    [file, 2],
    [`${path}.gz`, 0],
  ]) {
    utimesSync(aged, 0, 0);
    await sweep(root, (_where, error) => expect.fail(String(error)));
    expect(readdirSync(root, { recursive: true }).filter((name) => name.includes(".log"))).toHaveLength(left);
  }
});

test("a time that a roll has dropped reads from what is left, with true times and line numbers", async () => {
  const { follow, print, pass, path } = scratch();
  const { task } = follow();
  pass(100);
  for (const [line, part] of [["1\n", "v1-0-2-0"], ["2\n3\n", "v1-2-6-1"], ["4\n"]]) {
    print(line);
    pass(1000);
    if (!part) break;
    rmSync(`${path}.rolled`, { recursive: true, force: true });
    mkdirSync(`${path}.rolled`);
    renameSync(path, `${path}.rolled/${part}`);
  }
  const period = await periodSince(task, 0);
  expect([period.isCut, await task.output.lineAt(6), (await periodSince(task, 1500)).isCut]).toEqual([true, 4, false]);
  expect(await firstLinesOf(period, { maxLines: 9, maxBytes: 99 })).toMatchObject([
    { text: "3", span: { to: 1250 } },
    { text: "4", span: { to: 2250 } },
  ]);
});

test("weeks of output keep the file small and the last minute exact, and a roll's marks are dropped", () => {
  const { path, file } = scratch();
  const { times } = new TaskLog(path, NONCE);
  let [at, size] = [1.8e12, 0];
  const run = (count, step) => {
    for (let batch = 0; batch < count / 1000; batch++) {
      times.add(Array.from({ length: 1000 }, (_, index) => [at + (index + 1) * step, size + (index + 1) * 1000]));
      [at, size] = [at + 1000 * step, size + 1000 * 1000];
      times.save();
      expect(statSync(file).size).toBeLessThanOrEqual(256 * 1024);
    }
  };
  run(40_000, 60_000);
  run(20_000, 250);
  expect(Timeline.of(times.marks()).of({ end: size - 240_000 })).toMatchObject({ from: at - 60_250, to: at - 60_000 });
  mkdirSync(`${path}.rolled`);
  writeFileSync(`${path}.rolled/v1-${size}-${size + 1}-0`, "");
  const rolledAt = size;
  run(12_000, 250);
  expect(times.marks()[0][1]).toBe(rolledAt);
});

test("however marks are thinned, each byte's bounds hold its time", () => {
  const steps = fc.array(fc.tuple(fc.integer({ min: 1, max: 1e7 }), fc.nat(3)), { maxLength: 200, size: "max" });
  fc.assert(
    fc.property(steps, fc.integer({ min: 4, max: 50 }), (steps, most) => {
      const marks = [[0, 0]];
      for (const [ms, bytes] of steps) marks.push([marks.at(-1)[0] + ms, marks.at(-1)[1] + bytes]);
      const kept = thinned(marks, most);
      const [exact, rough] = [Timeline.of(marks), Timeline.of(kept)];
      expect(kept.length).toBeLessThanOrEqual(most);
      for (let end = 1; end <= marks.at(-1)[1]; end++) {
        const { from, to } = exact.of({ end });
        expect([
          rough.of({ end }).from <= from,
          rough.of({ end }).to >= to,
          rough.offsetAfter(from) < end,
        ]).not.toContain(false);
      }
    }),
    { numRuns: 40 },
  );
});

test("after the clock is set back, the last minute is still the last minute", () => {
  const timeline = Timeline.of([
    [1000, 0],
    [1250, 1],
    [9000, 1],
    [9250, 2],
    [2000, 2],
    [2250, 3],
    [5000, 3],
    [5250, 4],
  ]);
  expect([timeline.offsetAfter(4000), timeline.of({ end: 2 }).to, timeline.of({ end: 3 }).to]).toEqual([3, 9250, 2250]);
});

test("someone else's file has only its last write for a bound", async () => {
  const { path, pass, print } = scratch();
  pass(5000);
  print("old\n");
  const task = await outsideFile({ clock: clockOf(new VirtualTimeScheduler()) }, "file-1", path);
  expect(spanWords((await task.output.timeline()).of({ end: 4 }), 5000)).toMatch(/^\d\d:\d\d:\d5 or earlier$/);
});

test("version 1 of the file opens", () => {
  const log = new TaskLog(join(import.meta.dirname, "../fixtures/records/times-1/bg-1.log"), NONCE);
  const timeline = Timeline.of(log.times.marks());
  expect([25, 35].map((end) => timeline.of({ end }))).toMatchObject([
    { from: 1798368240000, to: 1798368240250 },
    { from: 1798368300000, to: 1798371900000 },
  ]);
});
