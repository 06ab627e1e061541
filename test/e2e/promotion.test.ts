import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  background,
  bash,
  body,
  codemode,
  created,
  footerShows,
  footers,
  gate,
  logFolder,
  nothingLeft,
  numbers,
  open,
  running,
  runs,
  timesTold,
} from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { textOf } from "../support/model.ts";
import type { Pi } from "../support/pi.ts";
import { useProject } from "../support/programs.ts";

const MOVED = /^Command still running after \d+ s; moved to the background as task bg-\d/;
const HINT = "(ctrl+shift+b to background)";
const hints = (pi: Pi) => pi.events.filter((e) => e.method === "setWidget" && e.widgetKey === "bg-hint");
const hintShows = (pi: Pi, from = 0) => pi.event((e) => e.widgetLines?.[0] === HINT, { from, what: "the hint" });
const steer = (pi: Pi, streamingBehavior = "steer") =>
  pi.send({ type: "prompt", message: "change of plan", streamingBehavior });

test("a long command becomes a task with the same process, and reading goes on after the output so far", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_PROMOTE_MS: "1500" } });
  const end = await pi.begin([
    bash(`echo before $$; ${gate()}; echo after $$`),
    bash("touch waiting; sleep 300", { timeout: 300 }),
  ]);
  await created(pi.home, "waiting");
  await pi.send({ type: "abort" });
  const [moved] = await end();
  expect(moved.text).toMatch(MOVED);
  const pid = /\nOutput so far:\nbefore (\d+)$/.exec(moved.text)?.[1];
  expect(moved.data).toMatchObject({ task_id: "bg-1", output: `before ${pid}\n` });
  expect(moved.data).not.toHaveProperty("exit_code");

  const unread = await pi.call("bash_output", { id: "bg-1" });
  expect(body(unread)).toBe("(no new output)");
  expect(unread.data.state).toBe("running");
  expect(unread.data.wall_time_seconds).toBeGreaterThanOrEqual(1.5);
  open(pi.home);
  await pi.notice(/bg-1 exited \(code 0\)/);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe(`after ${pid}`);
  expect(await timesTold(pi, "bg-1")).toBe(1);
});

test("a truncated promotion points to the task's log, which stays plain", async () => {
  const pi = await usePi();
  const moved = await pi.call("bash", { command: `seq 5000; echo READY; ${gate()}; echo more`, waitFor: "READY" });
  const log = join(await logFolder(pi), "bg-1.log");
  expect(moved.text).toContain(`Full output: ${log}]`);
  expect(readdirSync(pi.home.temp).filter((name) => name.startsWith("pi-bash"))).toEqual([]);
  open(pi.home);
  await pi.notice(/bg-1 exited/);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("more");
  expect(readFileSync(log, "utf8")).toContain([...numbers(1, 5000), "READY", "more"].join("\n"));
});

test("a timeout, a leading sleep and a script keep a command in the foreground, and the task limit does not", async () => {
  const pi = await usePi({
    env: { PI_BG_BASH_PROMOTE_MS: "100" },
    settings: { defaultTools: ["+codemode"], backgroundBash: { maxTasks: 1 } },
  });
  const [timed, asleep, scripted, , refused, moved, unmatched] = await pi.run([
    bash("true; sleep 0.5; echo timed", { timeout: 60 }),
    bash("sleep 0.5; echo asleep"),
    codemode('const r = await tools.bash({ command: "true; sleep 0.5; exit 5" }); return "code " + r.exit_code;'),
    background("sleep 300"),
    background("touch ran"),
    bash(gate()),
    bash(gate("later"), { waitFor: "READY" }),
  ]);
  expect([timed.text, asleep.text]).toEqual(["timed\n", "asleep\n"]);
  expect(scripted.text).toContain("code 5");
  expect(refused).toMatchObject({ isError: true, text: expect.stringMatching(/maxTasks/) });
  expect(moved.text).toMatch(MOVED);
  expect(moved.data.task_id).toBe("bg-2");
  expect(unmatched.text).toMatch(MOVED);
  expect(unmatched.text).toContain("never appeared in the output");
  expect(footers(pi)).toEqual(["bg: 1", "bg: 2", "bg: 3"]);
  open(pi.home);
  await footerShows(pi, 2);
  await pi.run([
    ["bash_kill", { id: "bg-1" }],
    ["bash_kill", { id: "bg-3" }],
  ]);
  expect(footers(pi).slice(3)).toEqual(["bg: 2", "bg: 1", undefined]);
});

test("without bash_output, neither time nor a message promotes", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_PROMOTE_MS: "100" }, args: ["--tools", "read,bash"] });
  const end = await pi.begin([bash(`${gate()}; echo stayed`)]);
  await hintShows(pi);
  await steer(pi);
  open(pi.home);
  expect((await end())[0].text).toBe("stayed\n");
});

test("the hint comes with a long command, and a steering message moves that command", async () => {
  const pi = await usePi({ settings: { defaultTools: ["+codemode"] } });
  const end = await pi.begin([bash(`echo working; ${gate()}`, { timeout: 200 })]);
  expect((await hintShows(pi)).widgetPlacement).toBe("belowEditor");
  await steer(pi);
  const [moved] = await end();
  expect(moved.text).toMatch(MOVED);
  expect(moved.text).toContain("200 s");
  expect(pi.home.model.requests[1].news.map(textOf)).toEqual([moved.text, "change of plan"]);
  expect(hints(pi).map((e) => e.widgetLines)).toEqual([[HINT], undefined]);

  const stays = [
    [bash(`${gate("a")}; echo stayed`), "followUp", "a"],
    [codemode(`return (await tools.bash({ command: "${gate("b")}; echo stayed" })).output`), "steer", "b"],
  ] as const;
  for (const [call, behaviour, name] of stays) {
    const from = pi.events.length;
    const end = await pi.begin([call]);
    await hintShows(pi, from);
    await steer(pi, behaviour);
    open(pi.home, name);
    expect((await end())[0].text).toContain("stayed");
    expect(hints(pi).at(-1).widgetLines).toBeUndefined();
  }
  expect((await pi.call("bash_tasks")).data.tasks).toHaveLength(1);
});

test("promotion by time and by message can be switched off, and the hint names the chosen key", async () => {
  const pi = await usePi({
    settings: { backgroundBash: { promoteAfterSeconds: 0, promoteOnMessage: false, shortcut: "alt+j" } },
  });
  const end = await pi.begin([bash(`${gate()}; echo stayed`)]);
  await pi.event((e) => e.widgetLines?.[0] === "(alt+j to background)");
  await steer(pi);
  open(pi.home);
  expect((await end())[0].text).toBe("stayed\n");
});

test("waitFor finds its text however it arrives", async () => {
  const pi = await usePi();
  const cases = [
    [`python3 -c 'import time; print("READY"); time.sleep(300)'`, "READY"],
    ["printf '\\xe2\\x82'; sleep 0.3; printf '\\xac5 \\e[3'; sleep 0.3; printf '2mready\\e[0m'; sleep 300", "€5 ready"],
    ["printf 'a.*[b' >&2; sleep 300", "a.*[b"],
    ["printf 'passing frame\\rlast frame\\n'; sleep 300", "passing frame"],
    ["head -c 65534 /dev/zero | tr '\\0' x; echo READY; sleep 300", "READY"],
    ["head -c 30000000 /dev/zero | tr '\\0' x; printf ' END'; sleep 300", "END"],
  ];
  for (const [index, [command, waitFor]] of cases.entries()) {
    const { text, data } = await pi.call("bash", { command, waitFor });
    expect(text).toMatch(new RegExp(`^.*appeared after .*bg-${index + 1}`));
    expect(data.task_id).toBe(`bg-${index + 1}`);
    expect(data).not.toHaveProperty("exit_code");
    expect(text.length).toBeLessThan(53_000);
  }
  expect((await pi.call("bash_tasks")).data.tasks.map((task) => task.state)).toEqual(cases.map(() => "running"));
});

test("waitFor says when its text never came, and a timeout kills before a match and is the deadline after one", async () => {
  const pi = await usePi();
  const [ended, failed, late, marker] = await pi.run([
    bash("echo ready", { waitFor: "READY" }),
    bash("echo broken; exit 2", { waitFor: "READY" }),
    bash("sleep 300", { waitFor: "READY", timeout: 0.3 }),
    bash("true", { waitFor: "PI_BG_EXIT" }),
  ]);
  for (const { text } of [ended, failed, late, marker]) expect(text).toContain("never appeared in the output");
  expect(ended).toMatchObject({ isError: false, data: { exit_code: 0 } });
  expect(failed).toMatchObject({ isError: true, data: { exit_code: 2 } });
  expect(late.text).toContain("Command timed out after 0.3 seconds");
  expect(runs(pi.home, "sleep 300")).toBe(false);

  const matched = await pi.call("bash", { command: "echo READY; sleep 301", waitFor: "READY", timeout: 3 });
  expect(matched.data.task_id).toBe("bg-1");
  await running(pi.home, "sleep 301");
  await pi.notice(/bg-1 killed \(timed out\)/);
  await nothingLeft(pi);
});

test("a command that ends just as it would move is reported one way or the other, once", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_PROMOTE_MS: "50" } });
  const results = await pi.run(numbers(35, 55).map((ms) => bash(`true; sleep 0.0${ms}; echo end-${ms}`)));
  for (const [index, { text, data }] of results.entries()) {
    const output = `end-${35 + index}\n`;
    if (!data.task_id) expect({ text, code: data.exit_code }).toEqual({ text: output, code: 0 });
    else {
      expect((await pi.notice(new RegExp(`^${data.task_id} exited \\(code 0\\)`, "m"))).text).toContain(output);
      expect(await timesTold(pi, data.task_id)).toBe(1);
    }
  }
});

test("a command that ends while it moves reads as running, in the text and the data alike", async () => {
  const pi = await usePi();
  // Output past Pi's limit leaves a file to clean up, and the command may end meanwhile.
  const pauses = [...numbers(1, 30).map((step) => step / 2000), 300];
  const calls = pauses.map((pause) => bash(`seq 3000; echo UP; sleep ${pause}; exit 3`, { waitFor: "UP" }));
  const moved = (await pi.run(calls)).filter(({ text }) => text.includes("keeps running"));
  expect(new Set(moved.map(({ data }) => data.state))).toEqual(new Set(["running"]));
});

test("a waitFor call that Esc ends says that its text never came", async () => {
  const pi = await usePi();
  const end = await pi.begin([bash("sleep 300", { waitFor: "READY" })]);
  await running(pi.home, "sleep 300");
  await pi.send({ type: "abort" });
  expect((await end())[0].text).toMatch(/Command aborted[\s\S]*never appeared in the output/);
});

test("a command that will not end is back within seconds, and then behaves as what it is", async () => {
  const pi = await usePi({ home: await useProject({ "a.ts": "export const a: number = 1;\n" }) });
  const listens = `node -e 'require("net").createServer().listen(0, "127.0.0.1")'`;
  const [server, watcher, tests, sleeper] = await pi.run([
    [
      bash(listens, { timeout: 600 }),
      bash("tsc --watch --noEmit --types '' --lib es5 a.ts", { name: "types" }),
      bash(`node -e 'console.log("Tests: 3 passed, 3 total"); setInterval(() => {}, 1000)'`),
      bash(`${listens} & sleep 12; kill $!; echo over`),
    ],
  ]);
  expect([server.text, watcher.text, tests.text, sleeper.text]).toEqual([
    expect.stringMatching(/idle and listening on port \d+.*moved to the background.*time limit is 600 s/),
    expect.stringMatching(/watching for changes.*Found 0 errors/s),
    expect.stringMatching(/test totals.*3 passed/s),
    "over\n",
  ]);
  const [, verdict] = await pi.run([
    [
      ["write", { path: "a.ts", content: "export const a: string = 1;\n" }],
      ["bash_output", { id: "types", wait: 60 }],
    ],
  ]);
  expect([verdict.data.round, pi.notices()]).toMatchObject([{ verdict: "failed", fresh: true }, []]);
});

test("with promoteAfterSeconds 0 it is left in the foreground", async () => {
  const pi = await usePi({ settings: { backgroundBash: { promoteAfterSeconds: 0 } } });
  const { text } = await pi.call("bash", {
    command: `node -e 'console.log("Tests: 3 passed, 3 total"); setTimeout(() => {}, 9000)'`,
  });
  expect(text).toBe("Tests: 3 passed, 3 total\n");
});
