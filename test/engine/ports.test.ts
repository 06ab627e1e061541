import { describe, expect, test } from "vitest";
import { fakeEngine } from "../support/fake-engine.ts";

const CRASH = "Error: boom\n    at main (a.js:1:1)\n";

/** A server that was found on port 3000, and has run for a minute. */
async function server() {
  const world = fakeEngine({ logLimitBytes: 0 });
  const { task, command } = await world.start({ server: true });
  command.ports = [3000];
  await world.pass(61_000);
  const states = [];
  task.states.subscribe((state) => states.push(state));
  return {
    ...world,
    task,
    command,
    told: () => world.hear().flatMap(({ event }) => event.match(/(stopped listening|listening again).*/)?.[0] ?? []),
    wasEverDown: () => states.some(({ isPortClosed, outage }) => isPortClosed || outage),
    async open(port, ms) {
      command.ports.push(port);
      command.print(`opened ${port}\n`);
      await world.pass(ms);
      expect(task.state.ports).toContain(port);
    },
  };
}

describe("a second port that opens later", () => {
  test.for([
    ["crashes", 4000, 6000, CRASH, "ends"],
    ["crashes on a port that the system chose", 45_000, 6000, CRASH, "ends"],
    ["is killed in silence after a while", 4000, 20_000, "", "ends"],
    ["fails while its process lives on", 4000, 20_000, CRASH, "lives"],
  ])("and %s is an outage, until it is back", async ([, port, openMs, output, fate]) => {
    const { command, open, pass, told, task } = await server();
    await open(port, openMs);
    command.print(output);
    [command.ports, command.pids] = [[3000], fate === "lives" ? [port] : []];
    await pass(5000);
    expect([told(), task.state.outage.output.includes("boom")]).toEqual([
      [`stopped listening on port ${port}`],
      !!output,
    ]);
    command.ports.push(port);
    await pass(2000);
    expect([told().length, task.state.outage, task.state.isPortClosed]).toEqual([1, undefined, false]);
  });

  test.for([
    ["a helper that soon ends", 4000, 6000, "done\n", "ends"],
    ["a worker on a port that the system chose", 45_000, 60_000, "", "ends"],
    ["a callback that its process closes", 4000, 60_000, "", "lives"],
    ["one that closes just as a request fails", 45_000, 6000, CRASH, "lives"],
  ])("never makes the server look down, if it is %s", async ([, port, openMs, output, fate]) => {
    const { command, open, pass, told, wasEverDown } = await server();
    await open(port, openMs);
    command.print(output);
    [command.ports, command.pids] = [[3000], fate === "lives" ? [port] : []];
    await pass(30_000);
    expect([told(), wasEverDown()]).toEqual([[], false]);
  });

  test("is followed from when a list has shown it", async () => {
    const { command, engine, task, pass, told } = await server();
    command.ports.push(4000);
    await engine.inspect(task);
    command.print(CRASH);
    command.ports = [3000];
    await engine.inspect(task);
    await pass(5000);
    expect(told()).toEqual(["stopped listening on port 4000"]);
  });

  test("need not come back with its server, if it was a worker's", async () => {
    const { command, open, pass, told, task } = await server();
    await open(45_000, 6000);
    command.print(CRASH);
    command.ports = [];
    await pass(5000);
    expect(told()).toEqual(["stopped listening on port 3000"]);
    command.ports = [3000];
    await pass(10_000);
    expect([told(), task.state.outage]).toEqual([["listening again on port 3000"], undefined]);
  });

  test("keeps the task down if only the first server comes back", async () => {
    const { command, open, pass, task } = await server();
    await open(4000, 20_000);
    command.print(CRASH);
    command.ports = [];
    await pass(5000);
    command.ports = [3000];
    await pass(10_000);
    expect(task.state.outage).toMatchObject({ port: 4000 });
  });
});

test("a server that was first found on a helper's port goes by its own once that closes", async () => {
  const { start, pass, engine } = fakeEngine();
  const { task, command } = await start({ server: true });
  for (const ports of [[45_000], [3000, 45_000], [3000]]) {
    command.ports = ports;
    await pass(4000);
  }
  expect([task.state.ready.port, task.state.outage, engine.attention.state.due]).toEqual([3000, undefined, []]);
});
