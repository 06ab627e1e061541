import { expect, test, vi } from "vitest";
import { PosixProcessTree } from "../../src/process/platform/posix/process-tree.ts";

const LEADER = 4_200_000;

test.each([
  ["once for a process that has settled", 60_000, 1],
  ["at each look for one that may yet exec", 0, 3],
])("a slow system is asked for the arguments %s", async (_when, ageMs, times) => {
  const startedAt = Date.now() - ageMs;
  const table = [{ pid: LEADER, parent: 1, group: LEADER, start: "then", startedAt, cpuSeconds: 0, name: "node" }];
  const inspector = { all: async () => table, argumentsOf: vi.fn(async () => "node server.js") };
  const tree = new PosixProcessTree({ pid: LEADER, isSame: () => true, isWatched: () => true }, { inspector });
  for (let look = 0; look < 3; look++) expect((await tree.activity()).processes).toEqual(table);
  expect(inspector.argumentsOf).toHaveBeenCalledTimes(times);
});
