import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";

test("the person's tasks do not run as an agent's, whoever restarts them", async () => {
  const pi = await usePi();
  const command = 'echo "agent=$AI_AGENT$PI_CODING_AGENT."; sleep 300';
  const seen = async (id) => (await pi.call("bash_output", { id, waitFor: "agent=", fromLine: 1 })).data.output;
  await pi.call("bash", { command, background: true });
  expect(await seen("bg-1")).toBe("agent=pitrue.\n");
  await pi.command(`/bg run --name own ${command}`);
  expect(await seen("own")).toBe("agent=.\n");
  for (const id of ["bg-3", "bg-4"]) {
    await pi.call("bash_kill", { id: "own", restart: true });
    expect(await seen(id)).toBe("agent=.\n");
  }
});

test("vitest watches for the person, and tells the model what it needs", async () => {
  const home = await useHome({ env: { CI: undefined } });
  // As Pi's own folder is named in a real home.
  home.env.PATH += `:${join(home.root, ".pi/agent/bin")}`;
  writeFileSync(join(home.cwd, "a.test.js"), 'test("adds", () => {});');
  const pi = await usePi({ home });
  const command = `${PROJECT}/node_modules/.bin/vitest --globals`;
  await pi.command(`/bg run --watcher --pty ${command}`);
  const own = await pi.call("bash_output", { id: "bg-1", waitFor: "Waiting for file changes", wait: 60 });
  expect([own.data.state, own.text]).toEqual(["running", expect.stringContaining('changes" appeared')]);

  const start = await pi.call("bash", { command, watcher: true, stdin: "pty" });
  const told = start.data.state === "exited" ? start : await pi.notice(/bg-2 exited/);
  expect(told.text).toContain("add its watch flag (such as --watch)");
  const watching = await pi.call("bash", { command: `${command} --watch`, watcher: true });
  await pi.call("bash_output", { id: watching.data.task_id, wait: 60 });
  const log = await pi.call("bash_output", { id: watching.data.task_id, fromLine: 1 });
  expect([log.data.state, log.text]).toEqual(["running", expect.stringContaining("Waiting for file changes")]);
});

test("a waitFor command that quits at the end of its empty stdin is told so", async () => {
  const pi = await usePi();
  const command = `node -e 'console.log("starting"); process.stdin.on("end", () => process.exit()).resume()'`;
  expect((await pi.call("bash", { command, waitFor: "built" })).text).toContain("Its stdin was empty.");
});
