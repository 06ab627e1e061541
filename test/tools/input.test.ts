import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";

/** Starts bg-1, which prints `output` and so ends the start's wait. */
async function started(output, args = { stdin: "pipe" }, settings = {}) {
  const tools = fakeTools(settings);
  const start = await tools.call("bash", { command: "job", ...args }, () => tools.command().print(output));
  /** What the model is told once the task has printed `text` and stood still. */
  async function toldAfter(text) {
    tools.command().print(text);
    await tools.pass(10_000);
    return tools.notice();
  }
  return { ...tools, start, toldAfter, send: (input) => tools.call("bash_send", { id: "bg-1", input }) };
}

test("one notice carries a prompt that the model has not seen, and none repeats one that it has", async () => {
  const { toldAfter, send } = await started("Name? ", { stdin: "pipe", waitFor: "Name?" });
  expect(await toldAfter("")).toBe("");
  await send("me<Enter>");
  expect(await toldAfter("\nThis wipes it\nSure? [y/N] ")).toMatch(
    /bg-1 is waiting for input.*```\n+This wipes it\nSure\? \[y\/N] \n```/s,
  );
  expect(await toldAfter("")).toBe("");
});

test("a second question on the same line gets its own notice", async () => {
  const { toldAfter, send } = await started("up\n");
  expect(await toldAfter("Name? ")).toMatch(/waiting for input.*\nName\? \n/s);
  await send("me<Enter>");
  expect(await toldAfter("Age? ")).toMatch(/waiting for input.*Age\? \n```/s);
  expect(await toldAfter("")).toBe("");
});

test("a menu is told as waiting for input, and a spinner is not", async () => {
  const { toldAfter } = await started("", { stdin: "pty" });
  expect(await toldAfter("⠙")).toBe("");
  expect(await toldAfter("\r◆ Pick one:\n│ ● plain\n│ ○ typed\n└\n")).toMatch(/bg-1 is waiting for input.*○ typed/s);
});

test("a question ends the wait for a port or for the end, and a line in progress does not", async () => {
  const { start, call, command, send, pass, notice } = await started("Port busy. Use another? (Y/n) ", {
    server: true,
  });
  await send("y<Enter>");
  const again = await call("bash_output", { id: "bg-1", wait: 300 }, () => command().print("Sure? "));
  for (const { text } of [start, again]) expect(text).toContain("It is waiting for input");
  expect(start.text).not.toContain("30 s");
  const listening = await call("bash", { command: "other", server: true }, async () => {
    command("bg-2").print("Starting: ");
    await pass(3000);
    command("bg-2").ports = [3000];
  });
  expect(listening.data.ports).toEqual([3000]);
  await pass(10_000);
  expect(notice()).toBe("");
});

test.each([
  [{ id: "bg-2", input: "x" }, /has no stdin.*"pipe" or "pty"/],
  [{ id: "bg-3", input: "x" }, /has finished.*bash_output/],
  [{ input: "x".repeat(2 ** 20 + 1) }, /1 MiB/],
  [{ input: "<Down*99999999999>" }, /10,?000/],
  [{ signal: "BOGUS" }, /Invalid signal "BOGUS".*INT, TERM/],
  [{ input: "" }, /give input, eof or signal/],
])("bad input %# is an error that says what to do, and nothing is typed", async (args, message) => {
  const { call, job, command } = await started("up\n");
  await job();
  await call("bash", { command: "true", stdin: "pipe" }, () => command("bg-3").exit(0));
  const result = await call("bash_send", { id: "bg-1", ...args });
  expect(result).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(command().typed).toBe("");
});

test("an unknown kind of stdin is an error that names the kinds", async () => {
  const result = await fakeTools().call("bash", { command: "cat", stdin: "tty" });
  expect(result).toMatchObject({ isError: true, text: expect.stringMatching(/Invalid stdin "tty".*pipe, pty/) });
});

test("allowInput false refuses input and restarts, but not a kill", async () => {
  const { call, send } = await started("up\n", { stdin: "pipe" }, { allowInput: false });
  for (const { text } of [await send("x"), await call("bash_kill", { id: "bg-1", restart: true })])
    expect(text).toContain("allowInput setting is false");
  expect((await call("bash_kill", { id: "bg-1" })).text).toContain("stopped");
});

test.each(["Watching for changes... ", "12 modules cached ", "> "])(
  "a watcher that leaves %j unfinished after the person's save starts no turn, and its question does",
  async (line) => {
    const { toldAfter } = await started("Build succeeded\n", { watcher: true });
    expect(await toldAfter(`Rebuilding...\nBuild succeeded\n${line}`)).not.toContain("waiting for input");
    expect(await toldAfter("\nReset the database? (y/N) ")).toContain("bg-1 is waiting for input");
  },
);

test("a server's unfinished line starts no turn, unless it is a question or a debugger's", async () => {
  const { toldAfter } = await started("up\n", { server: true, waitFor: "up" });
  expect(await toldAfter("Reloading... ")).not.toContain("waiting for input");
  for (const line of ["Apply the migration? ", "(Pdb) "])
    expect(await toldAfter(`\n${line}`)).toContain("bg-1 is waiting for input");
});

test.each([{}, { server: true, waitFor: "up" }])(
  "a task %j that was given input is told at any prompt, but not as it waits for changes",
  async (args) => {
    const { toldAfter } = await started("up\n", { stdin: "pipe", ...args });
    expect(await toldAfter("Your name: ")).toContain("bg-1 is waiting for input");
    expect(await toldAfter("\nBuilt.\nWatching for changes... ")).not.toContain("waiting for input");
  },
);
