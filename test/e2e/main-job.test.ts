import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { usePi } from "../support/fixtures.ts";

test("the model starts a build, goes on working, and is woken once with the result", async () => {
  const pi = await usePi();
  const [start, other] = await pi.run([
    ["bash", { command: "until [ -e go ]; do sleep 0.02; done; echo built", background: true }],
    ["bash", { command: "echo other work" }],
  ]);
  expect(start.data).toMatchObject({ task_id: "bg-1" });
  expect(other.text).toBe("other work\n");
  expect(pi.home.processes().map(({ command }) => command)).toContainEqual(expect.stringContaining("pi-bg-task"));

  writeFileSync(join(pi.home.cwd, "go"), "");
  expect((await pi.notice(/bg-1 exited \(code 0\)/)).text).toContain("```\nbuilt\n```");
  await pi.call("bash_tasks");
  expect(pi.notices()).toHaveLength(1);
});
