import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import * as fc from "fast-check";
import { NEVER } from "rxjs";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasWorked } from "../../src/engine/task/inspect.ts";
import { underControl } from "../../src/process/executions/remote.ts";
import { encodeKeys } from "../../src/process/keys.ts";
import { darwin } from "../../src/process/platform/darwin/index.ts";
import { listeningSockets } from "../../src/process/platform/darwin/ports.ts";
import { readTable } from "../../src/process/platform/darwin/table.ts";
import { ReportReader } from "../../src/process/platform/posix/reports.ts";
import { relayScript } from "../../src/process/platform/posix/scripts.ts";
import { quote } from "../../src/process/platform/posix/shell.ts";
import { useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

describe("key tokens", () => {
  const terminal = { terminal: true, applicationCursor: false };

  test.each([
    ["ls<Enter>", "ls\r"],
    ["<esc><TAB><Space><Backspace>", "\x1b\t \x7f"],
    ["<Up><Home><End>", "\x1b[A\x1b[H\x1b[F"],
    ["<Insert><Delete><PageUp><PageDown>", "\x1b[2~\x1b[3~\x1b[5~\x1b[6~"],
    ["<F1><F4><F5><F12>", "\x1bOP\x1bOS\x1b[15~\x1b[24~"],
    ["<C-c><C-D><C-]><C-Space><A-x><A-C-a><S-a>", "\x03\x04\x1d\0\x1bx\x1b\x01A"],
    ["<S-A-Left><C-Delete><S-Tab><S-F1>", "\x1b[1;4D\x1b[3;5~\x1b[Z\x1b[1;2P"],
    ["<Down*3><C-h*2>", "\x1b[B\x1b[B\x1b[B\b\b"],
    ["\\<Enter> \\\\ \\n", "<Enter> \\ \\n"],
    ["<b><div><F13><constructor><C-é> a<b && c>d <x*3> <", "<b><div><F13><constructor><C-é> a<b && c>d <x*3> <"],
  ])("%s", (input, sent) => expect(encodeKeys(input, terminal)).toBe(sent));

  test("arrows follow the cursor mode, and Enter the kind of input", () => {
    expect(encodeKeys("<Up><C-Up>", { terminal: true, applicationCursor: true })).toBe("\x1bOA\x1b[1;5A");
    expect(encodeKeys("y<Enter>", { terminal: false, applicationCursor: false })).toBe("y\n");
  });

  test("a huge count or size is refused", () => {
    expect(() => encodeKeys("<Down*99999999999999999999>", terminal)).toThrow("must be 1 to 10000");
    expect(() => encodeKeys("<Down*0>", terminal)).toThrow("must be 1 to 10000");
    expect(() => encodeKeys("<Down*10000>".repeat(40), terminal)).toThrow("over 1 MiB");
    expect(() => encodeKeys("é".repeat(600_000), terminal)).toThrow("over 1 MiB");
  });

  const texts = fc.string({
    unit: fc.constantFrom("<", ">", "\\", "Enter", "Up", "C-", "*", "2", "a", " ", "🚀"),
    size: "medium",
  });
  const escaped = (text: string) => text.replace(/[\\<]/g, "\\$&");
  const keys = fc
    .tuple(fc.constantFrom("", "C-", "A-", "S-A-"), fc.constantFrom("Up", "F5", "Enter", "Delete"))
    .map((parts) => parts.join(""));

  test("escaped text is typed exactly, whatever keys are around it", () =>
    fc.assert(
      fc.property(texts, keys, texts, (before, key, after) => {
        const sent = encodeKeys(`${escaped(before)}<${key}>${escaped(after)}`, terminal);
        expect(sent).toBe(before + encodeKeys(`<${key}>`, terminal) + after);
      }),
    ));

  test("a repeat is the key that many times", () =>
    fc.assert(
      fc.property(keys, fc.integer({ min: 1, max: 50 }), (key, count) => {
        expect(encodeKeys(`<${key}*${count}>`, terminal)).toBe(encodeKeys(`<${key}>`.repeat(count), terminal));
        expect(encodeKeys(`<${key}>`, terminal)).not.toContain("<");
      }),
    ));
});

test("a quoted word reaches a shell as it is", async () => {
  const words = await fc.sample(fc.string({ unit: fc.constantFrom(..."'\"\\$`! \n*;a€") }), 200);
  const printed = execFileSync("/bin/sh", ["-c", `printf '%s\\0' ${words.map(quote).join(" ")}`]).toString();
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

test("the wrapper also works where sh is bash", () => {
  const sh = join(useFolder(), "sh");
  symlinkSync("/bin/bash", sh);
  const launch = { argv: ["/bin/sh", "-c", "echo out; kill -TERM 0; echo ignored"], env: {}, log: { nonce: "n" } };
  const script = relayScript(launch, "t");
  const { output } = spawnSync(sh, ["-c", script], { detached: true, stdio: ["ignore", "pipe", "pipe"] });
  expect(output[1].toString()).toBe("out\n__PI_BG_EXIT__:n:143\n");
  expect(output[2].toString().match(/^t .*/gm)).toEqual(["t started", "t exit 143", "t drained"]);
});

test.for(["python3 fork.py", "sh: fork: Resource temporarily unavailable", "1: Cannot fork"])(
  "where sh is bash, a command that mentions %j and dies of a signal has only exited",
  (words) => {
    const argv = ["/bin/sh", "-c", "ulimit -c 0; kill -SEGV $$", words];
    const script = relayScript({ argv, env: {}, log: { nonce: "n" } }, "T0KEN");
    const { stderr } = spawnSync("/bin/bash", ["--posix", "-c", script], { detached: true });
    expect(new ReportReader("T0KEN", "n").push(stderr)).toEqual([
      { type: "started" },
      { type: "exit", outcome: { kind: "exited", code: 139 } },
      { type: "closed" },
    ]);
  },
);

test.for([
  ["/bin/sh: 4: Cannot fork", true],
  ["sh: can't fork: Resource temporarily unavailable", true],
  ["/bin/sh: fork: Cannot allocate memory", true],
  ["/bin/sh: fork: retry: Resource temporarily unavailable", false],
  ["mv: cannot move '/home/me/fork/bg-1.log'", false],
])("whether the complaint %j is a failed fork", ([text, expected]) =>
  expect(new ReportReader("T0KEN", "n").push(Buffer.from(`${text}\n`)).length > 0).toBe(expected),
);

test("ps and lsof, which stand in for procfs on macOS, find this process and its port", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address();
  expect(await listeningSockets([process.pid])).toMatchObject([{ port }]);
  const start = expect.stringMatching(/\d\d:\d\d:\d\d \d{4}$/);
  expect(await readTable(["-p", String(process.pid)])).toMatchObject([
    { pid: process.pid, parent: process.ppid, start },
  ]);
});

test("through ps, work that is done by short processes can be seen", async () => {
  const loop = `while :; do python3 -c 'import time; time.sleep(0.2)'; done`;
  const { pid } = spawn("bash", ["-c", loop], { detached: true, stdio: "ignore" });
  onTestFinished(() => void process.kill(-pid, "SIGKILL"));
  const tree = darwin().tree({ pid, nonce: "n", isSame: () => true, isWatched: () => true });
  /** A look that shows a child, other than the one in `before`. */
  const nextChild = (before) =>
    until(async () => {
      const now = await tree.activity();
      return now.processes.length === 2 && now.processes[1].pid !== before?.processes[1].pid && now;
    }, "the next child");
  const before = await nextChild(undefined);
  // So much time allows for any CPU that the shell has used.
  expect(hasWorked(before, await nextChild(before), 60_000)).toBe(true);
});

test("a provider's local program that reads its stdin says nothing of the remote command", async () => {
  const transport = { events: NEVER, readsInput: async () => true };
  expect(await underControl(transport, {}, () => {}).readsInput()).toBe(false);
});
