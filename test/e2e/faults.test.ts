// Things that go wrong around a task: Esc, a slow neighbour, a full disk, a cut log, a deleted folder, a slip in a setting.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readSettings } from "../../src/pi/settings.ts";
import {
  background,
  bash,
  body,
  created,
  finish,
  gate,
  logFolder,
  open,
  runs,
  writeExtension,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

test("after Esc, no call that was queued behind a wait runs", async () => {
  const pi = await usePi();
  await pi.call("bash", { command: "read line; touch typed; sleep 300", stdin: "pipe", name: "sh" });
  const results = await pi.begin([
    [
      ["bash_output", { id: "sh", wait: 300 }],
      ["bash_send", { id: "sh", input: "yes<Enter>" }],
      ["bash_watch", { id: "sh", text: "x" }],
      background("touch other"),
      ["bash_kill", { id: "sh", restart: true }],
      ["bash_kill", { id: "sh" }],
      background("touch later"),
    ],
  ]);
  await created(pi.home, "other");
  await pi.send({ type: "abort" });
  const texts = (await results()).map(({ text }) => text);
  expect([1, 2, 4, 5, 6].map((call) => texts[call])).toEqual(Array(5).fill("Command aborted"));
  expect(existsSync(join(pi.home.cwd, "later"))).toBe(false);
  expect((await pi.call("bash_tasks")).data.tasks[0]).toMatchObject({ task_id: "bg-1", state: "running" });
  expect(existsSync(join(pi.home.cwd, "typed"))).toBe(false);
});

test("/bg during an earlier extension's slow session start leaves everything working", async () => {
  const home = await useHome();
  const slow = `pi.on("session_start", async ({ reason }) => {
    if (reason !== "new") return;
    fs.writeFileSync("starting", "");
    while (!fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20));
  });`;
  const pi = await usePi({ home, extensions: [writeExtension(home, "slow", slow), PROJECT] });
  await pi.call("bash", { command: "true" });
  const switched = pi.send({ type: "new_session" });
  await created(home, "starting");
  const asked = pi.command("/bg now");
  await pi.state();
  open(home);
  await Promise.all([switched, asked]);
  expect((await pi.call("bash", { command: "echo fine" })).text).toBe("fine\n");
  expect((await finish(pi, "echo too")).notice).toContain("too");
});

test("with the log disk full, a foreground command prints and frees space as in Pi's own bash", async ({ skip }) => {
  const home = await useHome();
  skip(
    spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", home.state]).status !== 0,
    "needs the right to mount",
  );
  onTestFinished(() => void execFileSync("umount", ["-l", home.state]));
  const pi = await usePi({ home });
  await pi.call("bash", { command: "true" });
  const junk = join(home.state, "junk");
  expect(() => writeFileSync(junk, Buffer.alloc(2 ** 21))).toThrow("ENOSPC");
  const [df, freeing, after] = await pi.run([
    bash(`df ${home.state}`),
    bash(`echo x; sleep 0.3; rm ${junk}`),
    background("true"),
  ]);
  expect([df.text, freeing.text, after.isError]).toEqual([expect.stringContaining("100%"), "x\n", false]);
});

test("a gzipped task that is watched again tells no match twice", async () => {
  const pi = await usePi();
  await pi.run([[background(`echo hit; ${gate()}`, { name: "t" }), ["bash_watch", { id: "t", text: "hit" }]]]);
  await pi.notice(/1 match/);
  open(pi.home);
  const log = join(await logFolder(pi), "bg-1.log");
  await until(() => existsSync(`${log}.gz`) && !existsSync(log), "the gzip");
  await pi.call("bash_watch", { id: "t", text: "hit" });
  await finish(pi, "sleep 0.5");
  expect(pi.notices().filter(({ text }) => text.includes("1 match"))).toHaveLength(1);
});

test("a log that was truncated and has grown past the position is read from its start", async () => {
  const pi = await usePi();
  await pi.call("bash", { command: `seq 100; ${gate()}; seq 1001 1200; touch grown; sleep 300`, waitFor: "100\n" });
  writeFileSync(join(await logFolder(pi), "bg-1.log"), "");
  open(pi.home);
  await created(pi.home, "grown");
  const read = await pi.call("bash_output", { id: "bg-1", waitFor: "1200" });
  expect(body(read)).toMatch(/^The log was truncated.*\n1001\n/);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("(no new output)");
});

test("a restart whose folder is gone is refused before the kill", async () => {
  const pi = await usePi();
  await pi.run([background("sleep 300")]);
  rmSync(pi.home.cwd, { recursive: true });
  const restart = await pi.call("bash_kill", { id: "bg-1", restart: true });
  expect(restart.text).toContain(`its folder ${pi.home.cwd} does not exist. It was left as it is.`);
  expect(runs(pi.home, "sleep 300")).toBe(true);
});

describe("a slip in allowInput", () => {
  test.each([
    { backgroundBash: { allowInput: "false" } },
    { backgroundBash: { allowInput: "never" } },
    { backgroundBash: { allowInput: null } },
    { backgroundBash: { allowinput: false } },
    { backgroundBash: { allowInput: true, allow_input: "ask" } },
    { backgroundbash: { allowInput: false } },
    { "backgroundBash.allowInput": false },
  ])("%j warns, and refuses typing", (given) => {
    const { settings, warnings } = readSettings(given, {});
    expect([settings.allowInput, warnings.at(-1)]).toEqual([
      false,
      expect.stringContaining("Typing into tasks is refused"),
    ]);
  });

  test("reaches bash_send", async () => {
    const pi = await usePi({ settings: { backgroundBash: { allowinput: "never" } } });
    const [, typed] = await pi.run([bash("cat", { stdin: "pipe" }), ["bash_send", { id: "bg-1", input: "x" }]]);
    expect(typed).toMatchObject({ isError: true, text: expect.stringContaining("Refused") });
  });
});

test("a quit does not wait for the sweep of thousands of old sessions", async () => {
  const home = await useHome();
  const root = join(home.state, "pi-bg");
  for (let count = 0; count < 4000; count++) {
    mkdirSync(join(root, `old-${count}`), { recursive: true });
    utimesSync(join(root, `old-${count}`), 0, 0);
  }
  await (await usePi({ home })).stop();
  expect(readdirSync(root).length).toBeGreaterThan(0);
});

test("a last line with no newline is counted", async () => {
  const pi = await usePi();
  await pi.call("bash", { command: "printf 'a\\nb'; sleep 300", waitFor: "b" });
  expect(body(await pi.call("bash_output", { id: "bg-1", fromLine: 9 }))).toBe("(no line 9: the log has 2 lines)");
});

test.for(["STOP", "TSTP"])("a task that %s has suspended says so, until it goes on", async (signal) => {
  const pi = await usePi();
  const send = (signal) => ["bash_send", { id: "bg-1", signal }];
  const [, ...results] = await pi.run([
    background("sleep 41"),
    send(signal),
    ["bash_tasks", {}],
    ["bash_output", { id: "bg-1" }],
    send("CONT"),
  ]);
  expect(results.map(({ text }) => text.includes("suspended"))).toEqual([true, true, true, false]);
});

test.runIf(process.platform === "linux")("a program that handles TSTP gets it, and is not suspended", async () => {
  const pi = await usePi();
  const program = `process.on("SIGTSTP", () => console.log("quiet now")); console.log("up"); setInterval(() => {}, 1e6)`;
  const [, sent] = await pi.run([
    ["bash", { command: `node -e '${program}'`, waitFor: "up" }],
    ["bash_send", { id: "bg-1", signal: "TSTP", waitFor: "quiet now" }],
  ]);
  expect(sent.text).toMatch(/^bg-1: running\..*appeared/);
});
