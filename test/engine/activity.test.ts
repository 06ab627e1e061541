import { expect, test } from "vitest";
import { hasWorked } from "../../src/engine/task/inspect.ts";

/** Each process is `name pid`, and then `R` if it is runnable. */
const activity = (cpuSeconds, ...rows) => ({
  cpuSeconds,
  isSuspended: false,
  processes: rows.map((row) => row.split(" ")).map(([name, pid, state]) => ({ name, pid: +pid, isRunnable: !!state })),
});

test.for([
  ["nothing changed", activity(1, "sh 1"), activity(1, "sh 1"), 400, false],
  ["it used CPU", activity(1, "sh 1"), activity(1.05, "sh 1"), 400, true],
  ["it polled for a long time", activity(1, "sh 1"), activity(1.5, "sh 1"), 10_000, false],
  ["one short process followed another", activity(0, "sh 1", "cc 2"), activity(0, "sh 1", "cc 9"), 400, true],
  ["a process came", activity(0, "sh 1"), activity(0, "sh 1", "cc 9"), 400, true],
  ["a process went", activity(3, "sh 1", "cc 2"), activity(0, "sh 1"), 400, true],
  ["one sleep followed another", activity(0, "sh 1", "sleep 2"), activity(0, "sh 1", "sleep 9"), 400, false],
  ["it waited for a CPU", activity(0, "cc 1 R"), activity(0, "cc 1 R"), 400, true],
  ["it woke once", activity(0, "node 1"), activity(0, "node 1 R"), 400, false],
])("whether a task has worked, if %s", ([, before, now, ms, expected]) =>
  expect(hasWorked(before, now, ms)).toBe(expected),
);
