import { expect, test } from "vitest";
import { background, bash, body, gate, numbers, open, timesTold } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";

const FAILS = "seq 9000; echo 'src/a.c:3:1: error: lost semicolon'; seq 9000; exit 2";

test("a result that reports a failure holds its reason, whichever way it was read", async () => {
  const pi = await usePi();
  const ways = [{}, { latest: true }, { tail: 3 }, { filter: "^77$" }, { fromLine: 17_990 }, { waitFor: "never" }];
  const results = await pi.run([
    ways.flatMap((way, index) => [
      background(FAILS, { name: `t${index}` }),
      ["bash_output", { id: `t${index}`, wait: 999, ...way }],
    ]),
    bash(FAILS, { server: true }),
  ]);
  const reads = results.filter(({ data }) => data.exit_code === 2);
  expect(reads.map(({ text }) => text.split("lost semicolon").length - 1)).toEqual(Array(7).fill(1));
  expect(reads[0].text.length).toBeLessThan(4500);
  expect(await timesTold(pi, "bg-\\d")).toBe(0);
});

test("a wait that finds much unread gives a summary and leaves the position, and tail moves it to the end", async () => {
  const pi = await usePi();
  const read = (args) => ["bash_output", { id: "t", ...args }];
  const [, summary, page, tail, rest] = await pi.run([
    [background("seq 5000", { name: "t" }), read({ wait: 30 }), read({}), read({ tail: 2 }), read({})],
  ]);
  expect(body(summary)).toBe(
    `Last lines:\n${numbers(4981, 5000).join("\n")}\n\n[23893 bytes are unread. Call again without wait for them, or with filter or tail.]`,
  );
  expect([page.data.output.slice(0, 4), body(tail), body(rest)]).toEqual(["1\n2\n", "4999\n5000", "(no new output)"]);
});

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

test("a watch's context is the lines around each match", async () => {
  const pi = await usePi();
  await pi.run([
    [background("seq 30; sleep 300", { name: "t" }), ["bash_watch", { id: "t", regex: "^(10|13)$", context: 2 }]],
  ]);
  expect((await pi.notice(/2 matches/)).text).toContain(`\`\`\`\n${numbers(8, 15).join("\n")}\n\`\`\``);
});

test("bash_tasks waits for any job, tells its end in place of the notice, and lists briefly", async () => {
  const pi = await usePi();
  await pi.run([numbers(1, 7).map(() => background("true"))]);
  await pi.notice(/bg-7 exited/);
  const results = await pi.begin([
    [
      background("sleep 300"),
      ["bash_watch", { id: "bg-8", text: "x" }],
      background(`${gate()}; ${FAILS}`),
      ["bash_tasks", { wait: 60 }],
    ],
  ]);
  open(pi.home);
  const { text, data } = (await results()).at(-1);
  expect(text).toMatch(
    /^bg-9 exited \(code 2\).*lost semicolon.*\n\nbg-8 \| running, watching for "x", once \|(.*\| exited){5}.*\n\+3 finished earlier$/s,
  );
  expect([data.tasks.length, await timesTold(pi, "bg-9")]).toEqual([9, 0]);
});

test("a menu is told as waiting for input, and a spinner is not", async () => {
  const pi = await usePi();
  await pi.run([
    [
      bash("sleep 3; printf '⠙'; sleep 300", { stdin: "pty" }),
      bash("sleep 4; printf '◆ Pick one:\\n│ ● plain\\n│ ○ typed\\n└\\n'; read -rsn1 k", { stdin: "pty" }),
    ],
  ]);
  expect((await pi.notice(/bg-2 is waiting for input/)).text).toContain("○ typed");
  expect(pi.notices().filter(({ text }) => text.includes("bg-1"))).toEqual([]);
});

test("an empty read says when a pipeline holds output back, and a timeout of hours does not prevent promotion", async () => {
  const pi = await usePi({ settings: { backgroundBash: { promoteAfterSeconds: 1 } } });
  const [, read, stuck] = await pi.run([
    background("(echo 'cannot reach the database'; sleep 41) | tail -20"),
    ["bash_output", { id: "bg-1", wait: 0.2 }],
    bash("echo stuck; tail -f /dev/null", { timeout: 60_000 }),
  ]);
  expect([read.text, stuck.text]).toEqual([
    expect.stringContaining("`tail` in its pipeline holds output back"),
    expect.stringContaining("moved to the background"),
  ]);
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
