import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";

const ADD_FLAG = "It is not watching. If it ran once, add its watch flag (such as --watch).";
const ADD_STDIN = 'Its stdin was empty. If that made it quit, add stdin "pipe".';
const ROUND = "Found 0 errors. Watching for file changes.\n";

/** Starts bg-1, and lets its start return. */
async function running(args, output) {
  const tools = fakeTools();
  const { task, command } = await tools.start({ command: "job", ...args });
  command.print(output);
  await tools.pass(3000);
  return { ...tools, task };
}

test.each([0, 1, 2, 137].flatMap((code) => [undefined, "pty"].map((stdin) => [code, stdin])))(
  "the start of a watcher that exits with %i, with stdin %s, names the flag",
  async (code, stdin) => {
    const { call, command } = fakeTools();
    const { text } = await call("bash", { command: "vitest", watcher: true, stdin }, () => command().exit(code));
    expect(text).toContain(ADD_FLAG);
  },
);

test("a watcher that has watched, or has its flag, is only said to have stopped", async () => {
  const rebuilt = await running({ watcher: true }, ROUND);
  rebuilt.command().print(`File change detected. Starting incremental compilation...\n${ROUND}`);
  for (const { command, pass, notice } of [rebuilt, await running({ command: "tsc --watch", watcher: true }, ROUND)]) {
    await pass(5000);
    command().exit(2);
    await pass(1000);
    expect(notice()).toMatch(/It is not watching any more\.$/);
  }
});

test.each([
  ["esbuild a.js --watch", "built\n", 0, true],
  ["python3 -i", ">>> ", 0, true],
  ["job", "EOFError: EOF when reading a line\n", 1, true],
  ["job", "Go on? [y/N] ", 1, true],
  ["make", "built\n", 0, false],
  ["npm run dev", "Error: listen EADDRINUSE\n", 1, false],
])("waitFor on %s that prints %j and exits with %i blames its stdin: %s", async (command, output, code, isBlamed) => {
  const tools = await running({ command, waitFor: "built" }, output);
  tools.command().exit(code);
  await tools.pass(1000);
  expect(tools.notice().includes(ADD_STDIN)).toBe(isBlamed);
});

test.each([
  ["has input", { stdin: "pipe" }, 0],
  ["ran for long", {}, 60_000],
])("stdin is not blamed for a command that %s", async (_, args, ms) => {
  const { command, pass, notice } = await running({ command: "serve", waitFor: "up", ...args }, "up\n");
  await pass(ms);
  command().exit(0);
  await pass(1000);
  expect(notice()).toMatch(/^(?!.*stdin).*bg-1 exited/s);
});

test.each([
  [{ watcher: true }, ADD_FLAG],
  [{ command: "serve", waitFor: "up" }, ADD_STDIN],
])("a read that tells the end of %j in place of the notice has the hint", async (args, hint) => {
  const { call, command } = await running(args, "");
  expect((await call("bash_output", { id: "bg-1", wait: 60 }, () => command().exit(0))).text).toContain(hint);
});
