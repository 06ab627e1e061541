import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";

async function measured(settings = {}) {
  const world = fakeTools(settings);
  await world.job();
  const seen = { looks: 0 };
  world.command().cpuSeconds = 500;
  world.command().footprints = async () => {
    seen.looks++;
    return [
      { pid: 7, name: "npm", memoryBytes: 2 ** 25 },
      { pid: 8, name: "node", memoryBytes: 2 ** 28 },
    ];
  };
  return { ...world, seen };
}

test("CPU is what the task uses in the 250 ms of the look, whatever it used before", async () => {
  const { call, command } = await measured();
  expect((await call("bash_tasks")).text).toContain("0% CPU, 288 MB (most: node, pid 8)");
  const { data } = await call("bash_tasks", {}, () => {
    command().cpuSeconds += 0.375;
  });
  expect(data.tasks).toMatchObject([{ pid: 8, cpu_percent: 150, memory_bytes: 2 ** 25 + 2 ** 28 }]);
});

test("nothing is measured while nobody lists the tasks, and an old figure is not shown", async () => {
  const { call, pass, seen, engine } = await measured();
  await pass(60_000);
  expect((await call("bash_output", { id: "bg-1" })).ms).toBe(0);
  expect(seen.looks).toBe(0);
  await call("bash_tasks");
  await pass(5000);
  expect(engine.tasks.get("bg-1").facts.usage).toBeUndefined();
});

test.each([
  [2 ** 28, "256 MiB"],
  [200_000_000, "200000000"],
])("a kill at a memory limit of %i gives the limit", async (memoryLimitBytes, words) => {
  const { pass, notice } = await measured({ memoryLimitBytes });
  await pass(5000);
  expect(notice()).toMatch(new RegExp(`killed \\(memory limit passed\\) after \\S+, memoryLimitBytes is ${words}\\b`));
});
