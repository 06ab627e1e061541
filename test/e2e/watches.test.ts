import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash, count, finish, footerShows, gate, open, runs } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

const watch = (args) => ["bash_watch", { id: "bg-1", ...args }];
const told = (pi) => pi.notices().map(({ text }) => text);

test("a watch covers unread output and an unfinished line, and fires once", async () => {
  const pi = await usePi();
  await pi.run([
    background(`printf 'an \\e[31mERROR\\e[0m so far'; touch printed; ${gate()}; echo; echo ERROR again`),
    bash(gate("printed")),
    watch({ text: "ERROR" }),
  ]);
  expect((await pi.notice(/printed 1 match for "ERROR"/)).text).toContain("an ERROR so far");
  open(pi.home);
  await pi.notice(/exited \(code 0\)/);
  expect(count(told(pi).join(), " printed 1 match")).toBe(1);
  expect((await pi.call("bash_output", { id: "bg-1" })).data.output).toBe("an ERROR so far\nERROR again\n");
});

test("tsc --watch wakes the model once with all the errors of one rebuild", async () => {
  const pi = await usePi();
  // Writing in place is two changes, a truncation and a write, and tsc may then build twice.
  const write = (name, text) => {
    writeFileSync(join(pi.home.root, name), text);
    renameSync(join(pi.home.root, name), join(pi.home.cwd, name));
  };
  write("tsconfig.json", JSON.stringify({ compilerOptions: { noEmit: true, types: [], lib: ["es5"] } }));
  write("a.ts", "export const a = 1;\n");
  await pi.run([
    bash(`${PROJECT}/node_modules/.bin/tsc --watch`, { server: true, waitFor: "Found 0 errors" }),
    watch({ regex: "error TS\\d+", repeat: true }),
  ]);
  write("a.ts", 'export const a: number = "x";\nexport const b: string = 2;\nexport const c = missing;\n');
  const { text } = await pi.notice(/printed 3 matches/, 60_000);
  expect(text.match(/a\.ts\W\d+/g)).toHaveLength(3);
  expect(text).toContain("Cannot find name 'missing'");
  await pi.call("bash_kill", { id: "bg-1" });
  expect(pi.notices()).toHaveLength(1);
});

test("killOnMatch kills the task, and one message tells of both", async () => {
  const pi = await usePi();
  await pi.run([background(`${gate()}; echo FATAL: no db; sleep 300`), watch({ regex: "^FATAL", killOnMatch: true })]);
  open(pi.home);
  expect((await pi.notice(/killed \(killed on match\)/)).text).toContain("FATAL: no db");
  expect(runs(pi.home, "sleep 300")).toBe(false);
  await pi.call("bash_tasks");
  expect(pi.notices()).toHaveLength(1);
});

test("every reports new output, or whether a silent task uses CPU", async () => {
  const pi = await usePi();
  await pi.run([
    [background("sleep 300"), background("exec nice sh -c 'while :; do :; done'")],
    background("while :; do echo step; sleep 0.2; done"),
    ["bg-1", "bg-2", "bg-3"].map((id) => watch({ id, every: 5 })),
  ]);
  await pi.notice(/sleep 300/).then(({ text }) => expect(text).toMatch(/no new output, idle.*: sleep 300/));
  await pi.notice(/no new output, using CPU: exec nice/);
  await pi.notice(/bg-3 running for .*bytes of new output.*\n```\nstep\n/);
});

test("a muted end wakes nobody, and rides with the next request", async () => {
  const pi = await usePi();
  await pi.run([background(`${gate()}; echo quiet`), watch({ mute: true })]);
  const requests = pi.home.model.requests.length;
  open(pi.home);
  await footerShows(pi, 0);
  await pi.run([bash("sleep 0.3")]);
  expect(told(pi)).toEqual([expect.stringContaining("bg-1 exited (code 0)")]);
  expect(pi.home.model.requests).toHaveLength(requests + 2);
});

test("a new watch replaces the old one, id alone clears it, and /reload keeps it", async () => {
  const pi = await usePi();
  const [, , , , , cleared] = await pi.run([
    background(`${gate()}; echo old; echo new; sleep 300`),
    background(`${gate()}; echo old; sleep 301`),
    watch({ text: "old" }),
    watch({ text: "new" }),
    watch({ id: "bg-2", text: "old" }),
    watch({ id: "bg-2" }),
  ]);
  expect(cleared.text).toContain("watch cleared");
  await pi.reload();
  open(pi.home);
  await pi.notice(/bg-1 printed 1 match for "new"/);
  await pi.run([bash("sleep 0.5")]);
  expect(told(pi).join()).not.toContain('for "old"');
});

test("a failing test run is explained by its notice alone", async () => {
  const pi = await usePi();
  writeFileSync(
    join(pi.home.cwd, "sum.test.mjs"),
    `import assert from "node:assert";
     import test from "node:test";
     for (let i = 0; i < 300; i++) test("reports error " + i, () => {});
     test("adds the tax", () => assert.strictEqual(100 * 1.2, 119));
     for (let i = 0; i < 300; i++) test("handles failure " + i, () => {});`,
  );
  const { notice } = await finish(pi, "node --test --test-reporter=tap sum.test.mjs");
  expect(notice).toContain("exited (code 1)");
  expect(notice).toContain("not ok 301 - adds the tax");
  expect(notice).toContain("120 !== 119");
  expect(Buffer.byteLength(notice)).toBeLessThan(4096 + 512);
});

test("a timeout and a waitFor also show the line that truncation cut", async () => {
  const pi = await usePi();
  const noisy = "{ seq 3000; echo 'a.c:1:1: error: MIDDLE broke'; seq 3000; } >out";
  await pi.run([["bash", { command: noisy }]]);
  const [late, running, ended] = await pi.run([
    ["bash", { command: "cat out; sleep 301", timeout: 3 }],
    ["bash", { command: "cat out; sleep 302", waitFor: "MIDDLE" }],
    ["bash", { command: "cat out", waitFor: "MIDDLE" }],
  ]);
  expect(late.text).toMatch(
    /^\[Trouble in the lines that were cut:].*3001: a\.c:1:1: error.*timed out after 3 seconds$/s,
  );
  for (const { text } of [running, ended]) expect(text.split("a.c:1:1: error: MIDDLE broke")).toHaveLength(2);
});

test("trouble that truncation cut from a failed foreground command comes above its tail", async () => {
  const pi = await usePi();
  const output = "seq 10; echo 'main.c:4:2: error: no such type'; seq 5000";
  const [failed, passed] = await pi.run([bash(`${output}; exit 1`), bash(output)]);
  expect(failed.text).toMatch(/error: no such type.*\n3001\n.*\n5000\n.*code 1/s);
  expect(passed.text).not.toContain("no such type");
});

test("after compaction the model is reminded, once, of what still runs", async () => {
  const pi = await usePi({ settings: { compaction: { keepRecentTokens: 1 } } });
  await pi.run([background("sleep 300", { name: "web" }), bash("echo filler")]);
  await pi.run([bash("echo more")]);
  expect((await pi.send({ type: "compact" })).success).toBe(true);
  await pi.run([bash("true"), bash("true")]);
  await until(() => told(pi).length > 0, "the reminder");
  expect(told(pi)).toEqual([expect.stringMatching(/bg-1 \(web\) is still running.*sleep 300/)]);
});
