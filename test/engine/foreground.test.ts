import { Subject } from "rxjs";
import { expect, test } from "vitest";
import { NOTHING_TO_STOP } from "../../src/process/execution.ts";
import { fakeEngine } from "../support/fake-engine.ts";

test("a foreground command that ends passes on its bytes, and is never listed", async () => {
  const { engine, run, outcome } = fakeEngine();
  const seen = [];
  const started = await run({}, { onChunk: ({ bytes }) => seen.push(String(bytes)) });
  started.command.print("a\r\n");
  started.command.exit(3);
  expect(await outcome(started.run, 1000)).toMatchObject({ facts: { status: { code: 3 } }, promoter: undefined });
  expect([seen, engine.tasks.all]).toEqual([["a\r\n"], []]);
});

test("the awaited text promotes it, and reading goes on after what was shown", async () => {
  const { engine, run, pass, outcome } = fakeEngine();
  const { task, command, run: call } = await run({ waitFor: "UP" });
  await pass(500);
  command.print("it is UP\n");
  expect(await outcome(call, 100)).toMatchObject({ promoter: "waitFor", matched: { afterMs: 500, line: "it is UP" } });
  expect([task.id, engine.reads.bookmark(task).cursor.offset]).toEqual(["bg-1", 9]);
});

test("text that appears only after another promotion still makes it ready", async () => {
  const { run, pass } = fakeEngine();
  const { task, command, promote } = await run({ waitFor: "UP" });
  expect((await promote()).matched).toBeUndefined();
  command.print("UP\n");
  await pass(100);
  expect(task.state.ready).toBeDefined();
});

test.each([
  ["fails", () => Promise.reject(new Error("the host is unreachable")), "unreachable"],
  ["does nothing", async () => NOTHING_TO_STOP, "still running"],
])(
  "when the kill at Esc %s, the call returns, and the command is listed unless it is a check",
  async (_, stop, why) => {
    const { run, outcome } = fakeEngine();
    for (const isCheck of [false, true]) {
      const abort = new Subject();
      const { task, command, run: call } = await run({}, { abort, isCheck });
      command.stop = stop;
      abort.next(0);
      expect((await outcome(call, 5000)).stopFailure).toContain(why);
      expect([task.isListed, command.isDisposed]).toEqual([!isCheck, isCheck]);
    }
  },
);
