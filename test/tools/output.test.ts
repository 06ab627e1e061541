import { expect, test } from "vitest";
import { body, count, numbers } from "../support/core-helpers.ts";
import { fakeTools } from "../support/fake-tools.ts";

const lines = (list) => `${list.join("\n")}\n`;
const seq = (last) => lines(numbers(1, last));
const FAILURE = `${seq(9000)}src/a.c:3:1: error: lost semicolon\n${seq(9000)}`;

test("a result that reports a failure holds its reason, whichever way it was read", async () => {
  const { call, job, command, notice, pass } = fakeTools();
  const fail = (id) => () => command(id).finish(FAILURE, 2);
  const results = [];
  for (const way of [
    {},
    { latest: true },
    { tail: 3 },
    { filter: "^77$" },
    { fromLine: 17_990 },
    { waitFor: "never" },
  ]) {
    const id = await job();
    results.push(await call("bash_output", { id, wait: 999, ...way }, fail(id)));
  }
  results.push(await call("bash", { command: "job", server: true }, fail("bg-7")));
  expect(results.map(({ text, data }) => [data.exit_code, count(text, "lost semicolon")])).toEqual(
    Array(7).fill([2, 1]),
  );
  expect(results[0].text.length).toBeLessThan(4500);
  await pass(5000);
  expect(notice()).toBe("");
});

test("a wait that finds much unread gives a summary and leaves the position, and tail moves it to the end", async () => {
  const { call, job } = fakeTools();
  const id = await job(seq(5000), 0);
  const read = (args) => call("bash_output", { id, ...args });
  expect(body(await read({ wait: 30 }))).toBe(
    `Last lines:\n${numbers(4981, 5000).join("\n")}\n\n[23893 bytes are unread. Call again without wait for them, or with filter or tail.]`,
  );
  expect((await read()).data.output.slice(0, 4)).toBe("1\n2\n");
  expect(body(await read({ tail: 2 }))).toBe("4999\n5000");
  expect(body(await read())).toBe("(no new output)");
});

test("latest skips to the newest output and says how much it passed", async () => {
  const { call, job } = fakeTools();
  const id = await job(seq(10_000), 0);
  await call("bash_output", { id });
  const latest = await call("bash_output", { id, latest: true });
  expect(latest.data.output).toBe(lines(numbers(8001, 10_000)));
  expect(latest.text.split("\n").at(-1)).toContain(`Skipped ${lines(numbers(2001, 8000)).length} `);
  expect(body(await call("bash_output", { id, latest: true }))).toBe("(no new output)");
  expect(body(await call("bash_output", { id: await job("a\nb", 0), latest: true }))).toBe("a\nb");
});

test("fromLine and digest leave the position where it is", async () => {
  const { call, job } = fakeTools();
  const id = await job(`${seq(3000)}error: disk on fire\n${seq(3000)}`);
  const read = (args) => call("bash_output", { id, ...args });
  const from = await read({ fromLine: 3000 });
  expect(from.data.output).toMatch(/^3000\nerror: disk on fire\n1\n/);
  expect(from.text).toContain("fromLine 5000");
  expect((await read({ fromLine: 10, filter: "^error" })).data.output).toBe("error: disk on fire\n");
  expect((await read({ fromLine: 9000 })).text).toContain("the log has 6001 lines");
  expect((await read({ digest: true })).data.output).toMatch(/3001\W+error: disk on fire/);
  expect((await read()).data.output).toMatch(/^1\n2\n/);
});

test("a prompt is shown once it has stood, and is not repeated with the rest of its line", async () => {
  const { call, job, command, pass } = fakeTools();
  const id = await job("line\nContinue? ");
  const read = () => call("bash_output", { id });
  expect((await read()).data.output).toBe("line\n");
  await pass(1000);
  expect((await read()).data.output).toBe("Continue? ");
  expect(body(await read())).toBe("(no new output)");
  command().finish("yes\n", 0);
  await pass(100);
  expect((await read()).data.output).toBe("yes\n");
});

test("a progress bar that never stands still shows its current frame, and stays unread", async () => {
  const { call, job, command } = fakeTools();
  const id = await job("start\n\rworking\rworking");
  expect((await call("bash_output", { id, latest: true })).text).toContain("[Still being redrawn: working]");
  const last = await call("bash_output", { id, wait: 60 }, () => command().finish("\rdone\n", 0));
  expect(last.data.output).toBe("done\n");
});

test("text that was there before a wait is not said to have appeared during it", async () => {
  const { call, job } = fakeTools();
  const { text } = await call("bash_output", { id: await job("ready\n"), waitFor: "ready" });
  expect(text).toContain('"ready" had already appeared.');
});

test("waitFor returns at the text, and a wait that runs out says so", async () => {
  const { call, job, command } = fakeTools();
  const wait = { id: await job("one\n"), waitFor: "ready" };
  expect((await call("bash_output", wait)).text).toContain('"ready" has not appeared');
  const found = await call("bash_output", wait, () => command().print("two ready"));
  expect(found.text).toMatch(/"ready" appeared after .*two ready$/s);
  expect(found.data.state).toBe("running");
  expect((await call("bash_output", wait)).text).toContain("Only unread output was searched");
});

test("an empty read says when a pipeline holds output back", async () => {
  const { call } = fakeTools();
  await call("bash", { command: "(echo 'cannot reach the database'; sleep 41) | tail -20", background: true });
  expect((await call("bash_output", { id: "bg-1", wait: 5 })).text).toContain(
    "`tail` in its pipeline holds output back",
  );
});

test("bash_tasks waits for any job, tells its end in place of the notice, and lists briefly", async () => {
  const { call, job, command, notice, pass } = fakeTools();
  for (const _ of numbers(1, 7)) await job("", 0);
  await pass(5000);
  expect(notice()).toContain("bg-7 exited");
  await call("bash_watch", { id: await job(), text: "x" });
  const id = await job();
  const { text, data } = await call("bash_tasks", { wait: 60 }, () => command(id).finish(FAILURE, 2));
  expect(text).toMatch(
    /^bg-9 exited \(code 2\).*lost semicolon.*\n\nbg-8 \| running, watching for "x", once \|(.*\| exited){5}.*\n\+3 finished earlier$/s,
  );
  await pass(5000);
  expect([data.tasks.length, notice()]).toEqual([9, ""]);
});

test("only the newest 200 finished tasks are listed", async () => {
  const { call, job } = fakeTools();
  await job();
  for (const _ of numbers(1, 201)) await job("", 0);
  const { tasks } = (await call("bash_tasks")).data;
  expect(tasks.map((task) => task.task_id)).toEqual(["1", ...numbers(3, 202)].map((n) => `bg-${n}`));
});

test.each([
  ["bash_output", { latest: true, fromLine: 1 }, /latest and fromLine/],
  ["bash_output", { fromLine: 2, latest: true }, /latest and fromLine/],
  ["bash_output", { filter: "x", digest: true }, /filter and digest/],
  ["bash_output", { wait: -1 }, /wait -1.*300/],
  ["bash_output", { fromLine: 1.5 }, /fromLine 1.5.*whole/],
  ["bash_watch", { text: "a", regex: "b" }, /text and regex/],
  ["bash_watch", { text: "a", repeat: true, killOnMatch: true }, /repeat and killOnMatch/],
  ["bash_watch", { regex: "(" }, /regex/],
  ["bash_watch", { pattern: "a" }, /Unknown argument "pattern".*text, regex/],
  ["bash_watch", { every: 4 }, /every 4.*5/],
  ["bash_watch", { repeat: true }, /repeat needs text or regex/],
  ["bash_kill", { signal: "HUP" }, /signal "HUP".*TERM, INT, KILL/],
])("%s names what is wrong with %j, and leaves the task running", async (tool, args, message) => {
  const { call, job, command } = fakeTools();
  const result = await call(tool, { id: await job(), ...args });
  expect(result).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(command().stops).toEqual([]);
});

test("bash_tasks says how long ago a task ended", async () => {
  const { begin, job, pass } = fakeTools();
  await job("done\n", 0);
  await pass(200_000);
  // `call` would let virtual time pass while the tool reads the disk.
  expect((await begin("bash_tasks")).text).toBe("bg-1 | exited (code 0) | 0s, ended 3m20s ago | job");
});
