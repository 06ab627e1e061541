// A job that will not end by itself.
import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";

const TOTALS = "Tests:       1 failed, 2 passed, 3 total\n";

async function job(act) {
  const world = fakeTools();
  await world.call("bash", { command: "job", background: true });
  act(world.command(), world);
  return world;
}

test.each([
  ["has printed its test totals", (command) => command.print(TOTALS), "1 failed, 2 passed"],
  ["listens", (command) => command.ports.push(3000), "listening on port 3000"],
  [
    "shows a watcher's waiting line",
    (command) => command.print("Watching for file changes.\n"),
    "watching for changes",
  ],
])("an idle job that %s gets one notice", async (_name, act, words) => {
  const { pass, notice, command } = await job(act);
  await pass(10_000);
  expect(notice()).toContain(words);
  act(command());
  await pass(600_000);
  expect(notice()).toBe("");
});

const every =
  (ms, act) =>
  (command, { scheduler }) => {
    command.print(TOTALS);
    command.ports.push(3000);
    for (let at = 0; at < 120_000; at += ms) scheduler.schedule(() => act(command), at);
  };
const running = (name) => every(200_000, (command) => command.processes.push({ pid: 9, name }));

test.each([
  ["is only silent", () => {}],
  ["works", every(500, (command) => (command.cpuSeconds += 0.4))],
  ["prints", every(5000, (command) => command.print("."))],
  ["waits in sleep", running("sleep")],
  ["waits on the network", running("curl")],
])("a job that %s is left alone", async (_name, act) => {
  const { pass, notice } = await job(act);
  await pass(100_000);
  expect(notice()).toBe("");
});

test("a wait for its end returns, and takes the notice's place", async () => {
  const { call, pass, notice } = await job((command) => command.print(TOTALS));
  const { text, ms } = await call("bash_output", { id: "bg-1", wait: 300 });
  await pass(1000);
  expect([text, ms < 10_000, notice()]).toEqual([expect.stringContaining("has not exited"), true, ""]);
});
