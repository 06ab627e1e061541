import { expect, test } from "vitest";
import { numbers } from "../support/core-helpers.ts";
import { fakeTools } from "../support/fake-tools.ts";

const STACK = "Error: no db\n    at load (/app/db.js:7:3)\n    at main (/app/api.js:2:1)\n";
const FOLDED = STACK.replace("db\n", "db [×6]\n");
const steps = (count) =>
  numbers(1, count)
    .map((n) => `step ${n}\n`)
    .join("");

async function noticeOf(output, code, settings = {}) {
  const { job, notice, pass } = fakeTools(settings);
  await job(output, code);
  await pass(1000);
  return notice();
}

test.each([25, 50_000])("a job that exits 0 has its fatal error in the notice, %i lines later", async (count) => {
  const text = await noticeOf(`FATAL: cannot open the database\n${steps(count)}`, 0);
  expect(text).toContain(`\`\`\`\nFATAL: cannot open the database\n[Last lines:]\nstep ${count - 19}\n`);
});

test("a clean success has only its last lines, even if its tests print errors", async () => {
  for (const start of ["0 errors\nwarning: old\n", `${STACK}✓ handles a lost db\n1 passing\n`])
    expect(await noticeOf(start + steps(25), 0)).toMatch(/job\n```\nstep 6\n.*step 25\n```\nLast lines only/s);
});

test("noticeBytes: 0 keeps an earlier error out too", async () => {
  expect(await noticeOf(`FATAL: secret\n${steps(25)}`, 0, { noticeBytes: 0 })).not.toContain("secret");
});

test("a notice has a repeated stack once, with its count", async () => {
  expect(await noticeOf(`${STACK.repeat(6)}done\n`, 0)).toContain(`\`\`\`\n${FOLDED}done\n\`\`\``);
  expect(await noticeOf(STACK.repeat(6), 1)).toMatch(
    /```\nError: no db \[×6\]\n.*db.js:7:3\)\n```\n1 distinct error, shown/,
  );
});

test("a wait folds, a digest counts, and a page stays as it was printed", async () => {
  const { job, call } = fakeTools();
  const log = `${STACK.repeat(6)}==========\nready\n`;
  const id = await job(log);
  expect((await call("bash_output", { id, waitFor: "ready" })).data.output).toBe(`${FOLDED}ready\n`);
  expect((await call("bash_output", { id, digest: true })).text).toContain(
    `${FOLDED}ready\n\n[1 distinct error, shown.]`,
  );
  expect((await call("bash_output", { id, fromLine: 1 })).data.output).toBe(log);
  expect((await call("bash_output", { id: await job(log) })).data.output).toBe(log);
});

test("a watch folds its matches, so that repeats leave room for a new one", async () => {
  const { job, call, command, notice, pass } = fakeTools();
  await call("bash_watch", { id: await job(), text: "Error", repeat: true });
  // A stack may come in two reads.
  for (const part of [STACK.repeat(299), STACK.slice(0, 13), STACK.slice(13), "Error: no ", "disk\n"]) {
    command().print(part);
    await pass(10);
  }
  await pass(1000);
  const text = notice();
  expect(text).toContain(`301 matches for "Error": job\n\`\`\`\n${FOLDED.replace("6", "300")}Error: no disk\n\`\`\``);
  expect(text).not.toContain("more matched");
});

const pino = (level, msg, more = {}) => `${JSON.stringify({ level, time: 1798368367123, ...more, msg })}\n`;

test("a failed job's notice has the fatal one of 600 JSON lines", async () => {
  const log = numbers(1, 600).map((n) => (Number(n) === 200 ? pino(60, "giving up") : pino(30, "request done", { n })));
  expect(await noticeOf(log.join(""), 1)).toMatch(/\n200: \d\d:\d\d:07 FATAL giving up\n/);
});

test("a watch shows a long JSON line with its message and its stack, and a page shows it raw", async () => {
  const { job, call, notice, pass } = fakeTools();
  const line = pino(50, "request lost", { body: "x".repeat(3000), err: { stack: STACK } });
  const id = await job(line);
  await call("bash_watch", { id, text: '"level":50' });
  await pass(1000);
  expect(notice()).toMatch(/07 ERROR request lost body=x+…x+\n {2}Error: no db\n +at load/);
  expect((await call("bash_output", { id })).data.output).toBe(line);
});

test("a watch's match brings the chained traceback below it", async () => {
  const { job, call, notice, pass } = fakeTools();
  const traceback = (error) => `Traceback (most recent call last):\n  File "a.py", line 2, in f\n${error}\n`;
  const record = `ERROR:app:lost\n${traceback("KeyError: 1")}\nDuring handling of the above exception:\n\n${traceback("OSError: 2")}`;
  await call("bash_watch", { id: await job(`${record}INFO:app:next\n`), text: "lost" });
  await pass(1000);
  expect(notice()).toContain(`\`\`\`\n${record}\`\`\``);
});
