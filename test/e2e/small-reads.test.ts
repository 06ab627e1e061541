import { expect, test } from "vitest";
import { background, bash, gate } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";

test("waitForRegex works in a start, a read and a send, where the echo is no match", async () => {
  const pi = await usePi();
  const [start, , read, , send] = await pi.run([
    bash("echo port 4711; sleep 300", { waitForRegex: "port \\d+$", background: true }),
    background("sleep 0.3; echo Done; sleep 300", { name: "t" }),
    ["bash_output", { id: "t", waitForRegex: "(?i)^done" }],
    bash("python3 -q", { stdin: "pty", waitFor: ">>>", name: "py" }),
    [
      "bash_send",
      { id: "py", input: "import time; print('early'); time.sleep(1.5); print('FIN', 6 * 7)<Enter>", waitFor: "FIN" },
    ],
  ]);
  expect([start.text, read.text]).toEqual([
    expect.stringContaining("/port \\d+$/ appeared"),
    expect.stringContaining("appeared"),
  ]);
  expect(send.data.output).toMatch(/^FIN/m);
  expect((await pi.call("bash", { command: "touch ran", waitForRegex: "(" })).text).toMatch(/^Invalid waitForRegex/);
});

test("a match in output older than the last change says so", async () => {
  const pi = await usePi();
  const wait = ["bash_output", { id: "t", waitFor: "0 errors" }];
  const [, , , old, , fresh] = await pi.run([
    background(`echo 0 errors; ${gate()}; echo 0 errors; sleep 300`, { name: "t" }),
    ["bash_output", { id: "t", waitFor: "0 errors", fromLine: 1 }],
    [["write", { path: "a", content: "" }], wait],
    [["write", { path: "go", content: "" }], wait],
  ]);
  expect([old, fresh].map(({ text }) => text.includes("older than your last change"))).toEqual([true, false]);
});

test("a timeout of hours does not prevent promotion", async () => {
  const pi = await usePi({ settings: { backgroundBash: { promoteAfterSeconds: 1 } } });
  const stuck = await pi.call("bash", { command: "echo stuck; tail -f /dev/null", timeout: 60_000 });
  expect(stuck.text).toContain("moved to the background");
});

test("output is said to have left the screen only if some has", async () => {
  const pi = await usePi();
  const send = (input) => [
    "bash_send",
    { id: "sh", input: `${input}; printf '\\e[H\\e[2J'; echo DRA''WN<Enter>`, waitFor: "DRAWN" },
  ];
  const [start, kept, lost] = await pi.run([
    bash("printf '\\e[H\\e[2J'; PS1='$ ' exec bash --norc", { stdin: "pty", name: "sh", waitFor: "$ " }),
    send("true"),
    send("echo secret"),
  ]);
  expect([start, kept, lost].map(({ text }) => text.includes("left the screen"))).toEqual([false, false, true]);
});
