import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import {
  background,
  bash,
  body,
  created,
  finish,
  gate,
  logFolder,
  nothingLeft,
  open,
  preload,
  running,
  runs,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { until } from "../support/until.ts";

const modeOf = (path: string) => statSync(path).mode & 0o777;
const gzipped = (log: string) =>
  until(() => existsSync(`${log}.gz`) && !existsSync(log) && gunzipSync(readFileSync(`${log}.gz`)), `${log}.gz`);

test("a log is private, keeps the raw bytes, and is gzipped once told and unwritten", async () => {
  const home = await useHome({ env: { XDG_STATE_HOME: undefined } });
  const pi = await usePi({ home });
  const folder = join(home.root, ".local/state/pi-bg", (await pi.state()).sessionId);
  const [held, raw] = ["bg-1.log", "bg-2.log"].map((name) => join(folder, name));
  await finish(pi, `(${gate("later")}; echo late) & echo early`);
  await pi.run([
    background(
      `python3 -c 'import sys; sys.stdout.buffer.write(bytes(range(256)) + b"\\ntext\\n")'; ${gate()}; exit 3`,
    ),
  ]);
  expect([folder, raw].map(modeOf)).toEqual([0o700, 0o600]);
  expect(Number(readFileSync(join(folder, "owner.pid"), "utf8"))).toBe(pi.pid);

  open(home);
  const bytes = await gzipped(raw);
  expect([...bytes.subarray(0, 256)]).toEqual([...Array(256).keys()]);
  expect(bytes.subarray(256).toString()).toMatch(/^\ntext\n__PI_BG_EXIT__:\w+:3\n$/);
  expect(modeOf(`${raw}.gz`)).toBe(0o600);
  expect((await pi.call("bash_output", { id: "bg-2" })).data.output).toMatch(/\ntext\n$/);

  expect(existsSync(held)).toBe(true);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("early");
  open(home, "later");
  await gzipped(held);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("late");

  writeFileSync(join(folder, "bg-3.log"), "not to be overwritten");
  expect((await finish(pi, "true")).id).toBe("bg-4");
  expect(readFileSync(join(folder, "bg-3.log"), "utf8")).toBe("not to be overwritten");

  const { text } = await pi.call("bash", { command: "seq 5000; echo READY; sleep 300", waitFor: "READY" });
  const named = join(folder, "bg-5.log");
  expect(text).toContain(named);
  await pi.call("bash_kill", { id: "bg-5" });
  await gzipped(join(folder, `${(await finish(pi, "true")).id}.log`));
  expect(existsSync(named)).toBe(true);
});

test("whatever passes the log limit is killed: a task, a foreground command, or what one left behind", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_LOG_LIMIT_BYTES: "20000" } });
  const flood = "seq 10000; sleep 300";
  const { id, notice } = await finish(pi, flood);
  expect(notice).toContain("killed (log limit passed)");
  const log = await gzipped(join(await logFolder(pi), "bg-1.log"));
  expect(log.toString()).toContain("__PI_BG_LIMIT__");
  const [read, foreground] = await pi.run([["bash_output", { id, latest: true }], bash(flood)]);
  expect(read.data).toMatchObject({ state: "killed", reason: "log limit passed" });
  expect(foreground).toMatchObject({ isError: true, text: expect.stringContaining("log limit passed") });
  for (const text of [notice, read.text, foreground.text]) expect(text).not.toContain("__PI_BG");
  await nothingLeft(pi);

  await pi.call("bash", { command: `(${gate()}; ${flood}) & echo launched` });
  open(pi.home);
  await nothingLeft(pi);
  expect((await pi.call("bash_tasks")).text).toMatch(/bg-2 \| exited \(code 0\).*log limit passed/);
});

test("old logs are swept at session start, but not a live Pi's, and never another's files", async () => {
  const home = await useHome();
  const root = join(home.state, "pi-bg");
  const files: [path: string, days: number, stays: boolean, content?: string][] = [
    ["old/bg-1.log", 8, false],
    ["old/bg-2.log.gz", 8, false],
    ["dead/bg-1.log", 8, false],
    ["dead/owner.pid", 8, false, "2147483646\n"],
    ["mixed/bg-1.log", 8, false],
    ["mixed/bg-2.log", 6, true],
    ["foreign/notes.log", 8, true],
    ["foreign/bg-1.log.bak", 8, true],
    ["live/bg-1.log", 8, true],
    ["live/owner.pid", 8, true, `${process.pid}\n`],
    ["stray.log", 8, true],
  ];
  for (const [name, days, , content = "text"] of files) {
    const [path, time] = [join(root, name), Date.now() / 1000 - days * 86_400];
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    for (const aged of [path, dirname(path)]) utimesSync(aged, time, time);
  }
  const pi = await usePi({ home });
  await until(() => !existsSync(join(root, "old")), "the sweep");
  await pi.stop();
  const kept = files.filter(([, , stays]) => stays).map(([name]) => name);
  expect(readdirSync(root, { recursive: true }).sort()).toEqual([...kept, "foreign", "live", "mixed"].sort());
});

test("with no log folder the foreground still works, and a background start says why it cannot", async () => {
  const home = await useHome({ env: { PI_BG_BASH_DEBUG: "1", PI_BG_BASH_PROMOTE_MS: "50" } });
  rmSync(home.state, { recursive: true });
  writeFileSync(home.state, "a plain file");
  const pi = await usePi({ home });
  const [plain, late, start, list] = await pi.run([
    bash("printf '\\033[31mred\\033[0m %s' $PAGER; sleep 0.3; exit 2"),
    bash("sleep 300", { timeout: 0.2 }),
    background("touch ran"),
    ["bash_tasks", {}],
  ]);
  expect(plain.data).toMatchObject({ output: "red cat", exit_code: 2 });
  expect(late.text).toBe("Command timed out after 0.2 seconds");
  expect(start).toMatchObject({ isError: true, text: expect.stringMatching(/ENOTDIR|not a directory/) });
  expect(start.text).toContain(home.state);
  expect(existsSync(join(home.cwd, "ran"))).toBe(false);
  expect.soft(list.text).toBe("No background tasks.");

  rmSync(home.state);
  expect((await finish(pi, "true")).id).toBe("bg-1");
});

test("a deleted log reads as unavailable, and its task still ends with the true code", async () => {
  const pi = await usePi();
  await pi.run([background(`echo text; touch up; ${gate()}; exit 3`)]);
  await created(pi.home, "up");
  rmSync(await logFolder(pi), { recursive: true });
  const read = await pi.call("bash_output", { id: "bg-1" });
  expect(body(read)).toMatch(/^log unavailable: .*bg-1\.log/);
  expect(read.data.state).toBe("running");
  open(pi.home);
  expect((await pi.notice(/bg-1 exited \(code 3\)/)).text).toContain("log unavailable");

  const { id } = await finish(pi, "seq 1000");
  const log = join(await logFolder(pi), `${id}.log`);
  await gzipped(log);
  writeFileSync(`${log}.gz`, readFileSync(`${log}.gz`).subarray(0, 100));
  expect(body(await pi.call("bash_output", { id }))).toMatch(/^log unavailable: ./);
});

test("a foreground command that deletes its own log is never said to have printed nothing", async () => {
  const pi = await usePi();
  const wipe = bash('echo before; rm -r "$XDG_STATE_HOME/pi-bg"; echo after');
  for (const { text } of await pi.run(Array(10).fill(wipe))) expect(text).toMatch(/^before\nafter\n$|log unavailable/);
});

test("a log that is deleted before it is first read is unavailable, and what it held is unknown", async () => {
  const home = await useHome();
  preload(
    home,
    `const { openSync } = fs;
fs.openSync = (path, flags, ...rest) => {
  const fd = openSync(path, flags, ...rest);
  if (flags === "ax" && String(path).endsWith(".log")) fs.unlinkSync(path);
  return fd;
};`,
  );
  const pi = await usePi({ home });
  expect((await pi.call("bash", { command: "echo UP" })).text).toMatch(/^\(output unknown\)\s+\[log unavailable/);

  const waitFor = "UP";
  const { data } = await pi.call("bash", { command: "read -r line; echo UP", stdin: "pipe" });
  const results = [
    await pi.call("bash", { command: "echo UP", waitFor }),
    await pi.call("bash", { command: "echo UP", waitFor, stdin: "pipe" }),
    await pi.call("bash_send", { id: data.task_id, input: "go\n", waitFor }),
    await pi.call("bash_output", { id: data.task_id, waitFor }),
  ];
  for (const { text } of results) {
    expect(text.match(/log unavailable/g)).toHaveLength(1);
    expect(text).toContain('Whether "UP" appeared is unknown.');
    expect(text).not.toMatch(/no output|never appeared|has not appeared/);
  }
});

test("a log write that fails ends that command with the reason, and no other", async () => {
  const home = await useHome();
  const bin = join(home.root, "bin");
  mkdirSync(bin);
  const cat = `#!/bin/sh
[ -e full ] && [ ! -e failed ] || exec /bin/cat "$@"
: >failed; read -r line; echo "cat: write error: No space left on device" >&2; exit 1`;
  writeFileSync(join(bin, "cat"), cat, { mode: 0o755 });
  home.env.PATH = `${bin}:${home.env.PATH}`;
  const pi = await usePi({ home });
  await pi.call("bash", { command: "echo READY; sleep 301", waitFor: "READY" });
  await running(home, "sleep 301");

  open(home, "full");
  const { notice } = await finish(pi, "echo lost; sleep 300");
  expect(notice).toMatch(/killed \(log write failed\).*No space left on device/);
  expect([runs(home, "sleep 300"), runs(home, "sleep 301")]).toEqual([false, true]);
  expect((await pi.call("bash", { command: "echo fine" })).text).toBe("fine\n");
});

test("a log that cannot be gzipped stays plain and readable", async () => {
  const home = await useHome({ env: { PI_BG_BASH_DEBUG: "1" } });
  preload(
    home,
    `const { rename } = fs.promises;
fs.promises.rename = async (from, to) => {
  if (String(to).endsWith(".log.gz")) throw Object.assign(new Error("no space left"), { code: "ENOSPC" });
  return rename(from, to);
};`,
  );
  const pi = await usePi({ home });
  await finish(pi, "echo kept");
  const debug = () => readFileSync(join(home.state, "pi-bg/debug.log"), "utf8").split("\n");
  const error = await until(() => debug().find((line) => line.includes("ENOSPC")), "the error in the debug log");
  expect(JSON.parse(error)).toMatchObject({
    event: "error",
    where: "gzip",
    error: "no space left",
    code: "ENOSPC",
    stack: expect.stringContaining("at "),
  });
  // Whether so short a task has a file of times depends on the machine's speed.
  const files = readdirSync(await logFolder(pi)).filter((name) => name !== "bg-1.log.times.v1");
  expect(files.sort()).toEqual(["bg-1.log", "journal.jsonl", "owner.pid"]);
  expect(body(await pi.call("bash_output", { id: "bg-1" }))).toBe("kept");
});

test.for(["throw failure", 'setImmediate(() => watcher.emit("error", failure))'])(
  "output is still followed when file watching fails: %s",
  async (fail) => {
    const home = await useHome();
    preload(
      home,
      `const { watch } = fs;
fs.watch = (path, ...rest) => {
  if (!String(path).includes("/state/pi-bg/")) return watch(path, ...rest);
  const failure = Object.assign(new Error("System limit for number of file watchers reached"), { code: "ENOSPC" });
  const watcher = watch(".", { persistent: false }, () => {});
  fs.writeFileSync("refused", "");
  ${fail};
  return watcher;
};`,
    );
    const pi = await usePi({ home });
    const ready = await pi.call("bash", {
      command: `${gate("refused")}; sleep 0.2; echo READY; ${gate()}; echo done`,
      waitFor: "READY",
    });
    expect(ready.text).toContain("appeared after");
    open(home);
    expect((await pi.notice(/bg-1 exited \(code 0\)/)).text).toContain("```\ndone\n```");
    expect(pi.stderr()).toBe("");
  },
);
