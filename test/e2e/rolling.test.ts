import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rolledParts } from "../../src/streams/log/rolled.ts";
import { bash, finish, gate, logFolder, nothingLeft, open } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { follow } from "../support/following.ts";
import { until } from "../support/until.ts";

const LIMIT = 20_000;
const settings = { backgroundBash: { logLimitBytes: LIMIT } };
/** Numbered lines of about 100 bytes, 15 a second, which fill the limit in 13 s or more. */
const SERVICE = `import itertools, os, time
for n in itertools.count(1):
    print(f"line {n} " + "." * 90)
    if os.path.exists("stop"): raise SystemExit("error: asked to stop")
    time.sleep(1 / 15)`;
const hasDropped = (log: string) => rolledParts(log)[0]?.start > 0;
const numbersIn = (text: string) => [...text.matchAll(/^line (\d+) \.{90}$/gm)].map(([, number]) => Number(number));
const expectRun = (numbers: number[], first: number) => expect(numbers).toEqual(numbers.map((_, i) => first + i));

test("a service's log rolls, however it was started and with Pi suspended or gone", { timeout: 180_000 }, async () => {
  const [pi, away] = await Promise.all([usePi({ settings }), usePi({ settings })]);
  for (const { home } of [pi, away]) writeFileSync(join(home.cwd, "service.py"), SERVICE);
  const command = "python3 service.py";
  await pi.run([bash(command, { waitFor: "line 1 " }), bash(command, { waitFor: "line 1 ", stdin: "pty" })]);
  await away.run([bash(command, { detach: true })]);
  const [folder, detached] = [await logFolder(pi), join(await logFolder(away), "bg-1.log")];
  const logs = [join(folder, "bg-1.log"), join(folder, "bg-2.log"), detached];
  const followers = logs.map((log) => follow(log));
  await away.stop("SIGKILL");
  process.kill(pi.pid, "SIGSTOP");
  await until(() => rolledParts(logs[0]).length > 0, "a roll without Pi", 60_000).finally(() =>
    process.kill(pi.pid, "SIGCONT"),
  );
  await until(() => logs.every(hasDropped), "the oldest output to be dropped", 100_000);

  const resumed = await usePi({ home: away.home, args: ["--continue"] });
  for (const [reader, id] of [
    [pi, "bg-1"],
    [pi, "bg-2"],
    [resumed, "bg-1"],
  ] as const) {
    const [unread, first] = await reader.run([
      ["bash_output", { id }],
      ["bash_output", { id, fromLine: 1 }],
    ]);
    expect(unread.data.state).toBe("running");
    for (const { text, data } of [unread, first]) {
      const [, bytes, number] = /\[(\d+) earlier bytes were dropped .* starts at line (\d+)\.\]/.exec(text).map(Number);
      expect(bytes).toBeGreaterThan(LIMIT / 2);
      expect(data.output).toMatch(new RegExp(`^line ${number} `));
      expectRun(numbersIn(data.output), number);
    }
    const last = numbersIn(first.data.output).at(-1);
    const [byNumber, next] = await reader.run([
      ["bash_output", { id, fromLine: last }],
      ["bash_output", { id }],
    ]);
    expect(numbersIn(byNumber.data.output)[0]).toBe(last);
    expect(byNumber.text + next.text).not.toMatch(/dropped|truncated/);
  }
  for (const [index, log] of logs.entries()) {
    const numbers = numbersIn(followers[index].seen.join("\n"));
    expect(numbers.length).toBeGreaterThan(350);
    expectRun(numbers, 1);
    expect(
      [log, ...rolledParts(log).map(({ path }) => path)].reduce((sum, path) => sum + statSync(path).size, 0),
    ).toBeLessThan(2 * LIMIT);
  }

  for (const { home } of [pi, away]) open(home, "stop");
  const { text } = await resumed.notice(/bg-1 exited \(code 1\)/);
  await until(() => followers[2].seen.includes("error: asked to stop"), "the last line");
  expect(text).toMatch(new RegExp(`${followers[2].seen.indexOf("error: asked to stop") + 1}\\W+error: asked to stop`));
  await until(() => readdirSync(`${logs[0]}.rolled`).join().endsWith(".gz"), "the rolled part to be gzipped");
  expect((await pi.call("bash_output", { id: "bg-1", fromLine: 1 })).data.output).toMatch(/asked to stop\n$/);
  await nothingLeft(pi);
});

test("a job, or a service that floods, is killed at the limit, and the model is told the size and the setting", async () => {
  const pi = await usePi({ settings });
  const words = "Its log reached 20000 bytes, the limit in the setting logLimitBytes.";
  expect((await finish(pi, "seq 10000; sleep 300")).notice).toContain(words);
  expect((await pi.call("bash", { command: "seq 10000; sleep 300" })).text).toContain(words);
  const command = `echo up; ${gate()}; seq 10000; sleep 300`;
  const starts = await pi.run(
    [[{}, { stdin: "pty" }, { detach: true }].map((more) => bash(command, { waitFor: "up", ...more }))].flat(),
  );
  open(pi.home);
  for (const { data } of starts) {
    const { text } = await pi.notice(new RegExp(`${data.task_id} killed \\(log limit passed\\)`));
    expect(text).toContain(`${words} A service's log rolls instead, unless it fills in under 10 s.`);
  }
  await nothingLeft(pi);
});
