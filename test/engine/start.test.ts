// What a start returns when time runs out, through the tool's own code.
import { expect, test } from "vitest";
import { reportStart } from "../../src/tools/starting/start-report.ts";
import { fakeEngine } from "../support/fake-engine.ts";

async function started(spec, act = (_command) => {}) {
  const { engine, start, outcome } = fakeEngine();
  const { task, command } = await start(spec);
  const context = { engine, settings: { ...engine.settings, promoteAfterSeconds: 120 }, canReadTasks: () => true };
  act(command);
  return outcome(reportStart(context, { isDirect: true, ctx: { mode: "rpc" } }, task, false), 200_000);
}

test("a server that never listens returns after 30 s, still running", async () => {
  expect(await started({ server: true }, (command) => command.print("warming\n"))).toMatchObject({
    after: 30_000,
    headline: "Task bg-1 is still running after 30 s, and listens on no port.",
    output: "warming\n",
    data: { exit_code: undefined },
  });
});

test("a watcher with no round returns after 30 s, and claims no verdict", async () => {
  const { after, headline, data } = await started({ watcher: true });
  expect([after, headline, data.round]).toEqual([
    30_000,
    expect.stringContaining("its first round has not ended"),
    undefined,
  ]);
});

test("a watcher that runs once and exits says what to do", async () => {
  expect((await started({ watcher: true }, (command) => command.exit(0))).advice).toContain("add its watch flag");
});

test("a silent program with open input returns after 2 s", async () => {
  expect(await started({ stdin: "pipe" })).toMatchObject({ after: 2000, headline: "Task bg-1 is running." });
});

test("a text that never comes is waited for until promotion", async () => {
  expect(await started({ stdin: "pipe", waitFor: "READY" })).toMatchObject({
    after: 120_000,
    advice: expect.stringContaining('"READY" never appeared'),
  });
});

test("a watcher that prints nothing is told how to give a verdict", async () => {
  expect((await started({ watcher: true })).advice).toContain("echo OK");
});
