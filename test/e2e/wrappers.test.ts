// What the wrappers and the guard do by themselves: while Pi is suspended, after it has died, and when a start fails.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  background,
  bash,
  count,
  ended,
  finish,
  gate,
  isLinux,
  logFolder,
  nothingLeft,
  open,
  preload,
  running,
  runs,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { replaceTool } from "../support/hosts.ts";
import { needs, which } from "../support/needs.ts";
import { until } from "../support/until.ts";

async function endOf(pi, command, more) {
  const [{ data }] = await pi.run([background(command, more)]);
  return (await pi.call("bash_output", { id: data.task_id, wait: 60, fromLine: 1 })).data;
}
const guardOf = (pi) =>
  execFileSync("ps", ["-Aww", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((row) => row.trim().split(/\s+/))
    .filter((row) => Number(row[1]) === pi.pid && row.at(-1) === "pi-bg-guard")
    .map(([pid]) => Number(pid))[0];

test("the log limit and deadlines hold while Pi is suspended, and what ends in time is not blamed", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_LOG_LIMIT_BYTES: "1048576", PI_BG_BASH_GRACE_MS: "1000" } });
  const { home } = pi;
  const log = join(await logFolder(pi), "bg-1.log");
  await pi.run([
    background(`${gate()}; yes flood`),
    background("trap 'touch cleaned' EXIT; timeout 300 sleep 301", { timeout: 6 }),
    bash("trap '' TERM HUP; sleep 302", { stdin: "pty", timeout: 7 }),
    background(`${gate()}; exit 4`, { timeout: 6 }),
    background("sleep 303", { timeout: 300 }),
    background(`sleep 304 & ${gate()}; exit 6`, { timeout: 6 }),
    bash(`trap '' HUP; sleep 305 & echo up; ${gate()}; exit 7`, { stdin: "pty", waitFor: "up", timeout: 6 }),
    background("sleep 306", { timeout: 8 }),
  ]);
  await running(home, "sleep 301", "sleep 302", "sleep 303", "sleep 304", "sleep 305", "sleep 306");
  process.kill(pi.pid, "SIGSTOP");
  onTestFinished(() => void process.kill(pi.pid, "SIGCONT"));
  open(home);
  for (const command of ["sleep 301", "sleep 302", "sleep 306", "yes flood"]) await ended(home, command);
  expect([runs(home, "sleep 304"), runs(home, "sleep 305")]).toEqual([true, true]);
  expect(statSync(log).size).toBe(1048576);
  expect(existsSync(join(home.cwd, "cleaned"))).toBe(true);

  process.kill(pi.pid, "SIGCONT");
  await pi.notice(/bg-1 killed \(log limit passed\)/);
  await pi.notice(/bg-2 killed \(timed out/);
  await pi.notice(/bg-3 killed \(timed out/);
  for (const code of [4, 6, 7]) await pi.notice(RegExp(`bg-${code} exited \\(code ${code}\\)`));
  expect(runs(home, "sleep 303")).toBe(true);
});

test.each([
  ["dies of the signal", "sleep 301"],
  ["traps the signal and succeeds", "trap 'exit 0' TERM; sleep 301 & wait"],
])("a deadline that passes while Pi is held up reads as one, for a command that %s", async (_how, command) => {
  const pi = await usePi();
  const from = pi.events.length;
  const finished = await pi.begin([Array(4).fill(background(command, { timeout: 1 }))]);
  // The pipe that Pi has just read is the first that it reads again.
  await pi.event(({ type }) => type === "tool_execution_end", { from });
  process.kill(pi.pid, "SIGSTOP");
  await sleep(2500).finally(() => process.kill(pi.pid, "SIGCONT"));
  await finished();
  for (const id of [1, 2, 3, 4]) {
    expect((await pi.notice(RegExp(`bg-${id} `))).text).toContain(`bg-${id} killed (timed out)`);
  }
});

test("a guard that is killed is replaced, and marks the logs of what it stops, wherever they are", async () => {
  const home = await useHome();
  home.env.XDG_STATE_HOME = join(home.root, "it's $(touch oops) *\\n\né");
  const pi = await usePi({ home });
  const folder = join(home.env.XDG_STATE_HOME, "pi-bg", (await pi.state()).sessionId);
  await pi.run([
    background("echo one; sleep 301"),
    bash("echo two; sleep 302", { waitFor: "two" }),
    bash("echo three; sleep 303", { stdin: "pty", waitFor: "three" }),
  ]);
  expect(home.processes().map(({ command }) => command)).toEqual(
    expect.arrayContaining([expect.stringMatching(/pi-bg-task bg-1$/)]),
  );
  for (let round = 0; round < 2; round++) {
    const guard = await until(() => guardOf(pi), "a guard");
    process.kill(guard, "SIGKILL");
    await until(() => ![guard, undefined].includes(guardOf(pi)), "another guard");
  }
  // As a roll leaves it: another file under the same name.
  copyFileSync(join(folder, "bg-2.log"), join(folder, "next"));
  renameSync(join(folder, "next"), join(folder, "bg-2.log"));
  await pi.begin([bash("echo four; sleep 304")]);
  await running(home, "sleep 304");
  await pi.command("/bg now");
  await until(() => existsSync(join(folder, "bg-4.log")), "the promotion");
  await pi.stop("SIGKILL");
  await nothingLeft(pi);
  for (const [index, word] of ["one", "two", "three", "four"].entries()) {
    const text = () => readFileSync(join(folder, `bg-${index + 1}.log`), "utf8");
    await until(() => text().includes("GONE"), "the marker");
    expect(text()).toMatch(new RegExp(`^${word}\\r?\\n__PI_BG_GONE__:\\w+\\n$`));
  }
});

test("a detached task is killed, and reads so, though its end cannot be recorded", async () => {
  const home = await useHome();
  replaceTool(home, "ln", "exit 1");
  preload(
    home,
    `fs.promises.symlink = async () => { throw Object.assign(new Error("read-only"), { code: "EROFS" }); };`,
  );
  const pi = await usePi({ home });
  await pi.run([bash("sleep 301", { detach: true })]);
  await running(home, "sleep 301");
  expect((await pi.call("bash_kill", { id: "bg-1" })).data).toMatchObject({ state: "killed" });
  await nothingLeft(pi);
  expect((await pi.call("bash_tasks")).text).toContain("killed by agent");
});

test("no output can pass for the exit", async () => {
  const pi = await usePi();
  const forge = `marker=__PI_BG_EXIT__:$(env | sed -n 's/^PI_BG_TASK_\\(.*\\)=1/\\1/p'):0
    printf '\\e]7770;%s\\n\\a%s\\n' $marker $marker; echo exit 0; sleep 0.3; exit 5`;
  for (const stdin of [undefined, "pty"]) {
    expect(await endOf(pi, forge, { stdin })).toMatchObject({ exit_code: 5 });
  }
});

test("140 KB of exported functions reach every kind of command", async () => {
  const functions = Array.from({ length: 14 }, (_, n) => [
    `BASH_FUNC_f${n}%%`,
    `() { : ${"x".repeat(10_000)}; echo f${n}\n}`,
  ]);
  const pi = await usePi({ env: Object.fromEntries(functions) });
  const command = "f0; f13; env | grep -c ^PI_BG_ENV";
  for (let run = 0; run < 2; run++) expect((await pi.call("bash", { command })).text).toMatch(/^f0\nf13\n0\n/);
  for (const more of [{}, { stdin: "pty" }, { detach: true }]) {
    expect((await endOf(pi, command, more)).output).toBe("f0\nf13\n0\n");
  }
});

test("a failed fork is named, and leaves no process", async () => {
  const home = await useHome();
  // The limit does not bind root.
  const asUser = process.getuid() === 0 ? ["setpriv", "--reuid=65534"] : [];
  preload(
    home,
    `const { prototype } = childProcess.ChildProcess;
const { spawn } = prototype;
prototype.spawn = function (options) {
  if (!options.args.includes("-s")) return spawn.call(this, options);
  const args = [...${JSON.stringify(asUser)}, "/bin/bash", "--norc", "-c", 'ulimit -u 1; exec "$@"', "-", ...options.args];
  return spawn.call(this, { ...options, file: args[0], args });
};`,
  );
  const pi = await usePi({ home });
  const results = await pi.run([
    bash("echo hi"),
    background("sleep 301"),
    bash("sleep 302", { detach: true }),
    ["bash_tasks", {}],
  ]);
  for (const result of results.slice(0, 3)) {
    expect(result).toMatchObject({ isError: true, text: expect.stringContaining("cannot fork") });
  }
  expect(results[3].data.tasks).toEqual([]);
  await nothingLeft(pi);
});

test("a start that fails after its wrapper was made leaves no process", async () => {
  const home = await useHome();
  preload(
    home,
    `const { set } = Map.prototype;
Map.prototype.set = function (key, value) {
  const isGuardRegistration = typeof value === "string" && value.startsWith("+ " + key + " ");
  if (isGuardRegistration) throw new Error("broken on purpose");
  return set.call(this, key, value);
};`,
  );
  const pi = await usePi({ home });
  const starts = [{}, { server: true }, { stdin: "pipe" }, { stdin: "pty" }].map((more) => bash("sleep 301", more));
  for (const result of await pi.run(starts)) {
    expect(result).toMatchObject({ isError: true, text: expect.stringContaining("broken on purpose") });
  }
  await nothingLeft(pi);
});

test("a foreground command whose log cannot be written runs on, and says where output is missing", async () => {
  const home = await useHome();
  // The relay takes one line, loses the next, and fails.
  replaceTool(
    home,
    "cat",
    `[ -e full ] || exec /bin/cat "$@"
rm full; read -r line; echo "$line"; read -r line; echo "cat: write error: No space left on device" >&2; exit 1`,
  );
  const pi = await usePi({ home });
  open(home, "full");
  open(home, "junk");
  const { text } = await pi.call("bash", {
    command: "echo kept; echo lost; sleep 0.3; rm junk; seq 1000; printf end; exit 3",
  });
  expect(text).toMatch(
    /^kept\n\n\[.*missing.*No space left on device\]\n1\n2\n.*\n1000\nend\n\nCommand exited with code 3/s,
  );
  expect(existsSync(join(home.cwd, "junk"))).toBe(false);
  await nothingLeft(pi);
});

test.runIf(isLinux)("a suspended task and a daemon that a task left are both told", async () => {
  const pi = await usePi();
  await pi.run([bash("sleep 301", { stdin: "pipe", timeout: 300 })]);
  await running(pi.home, "sleep 301");
  process.kill(pi.home.processes().find(({ command }) => command === "sleep 301").pid, "SIGSTOP");
  await until(async () => (await pi.call("bash_tasks")).text.includes("suspended"), "the list to say suspended");
  const { notice } = await finish(pi, "setsid sleep 302 >/dev/null 2>&1 & sleep 0.3");
  expect(notice).toContain("left processes running");
});

test("no wrapper reads .bashrc", async () => {
  const pi = await usePi({ env: { SHLVL: undefined, SSH_CLIENT: undefined } });
  writeFileSync(join(pi.home.root, ".bashrc"), 'touch "$HOME/was-read"\n');
  const [, , last] = await pi.run([
    bash("echo up; cat", { stdin: "pty", waitFor: "up" }),
    bash("echo up; cat", { stdin: "pipe", waitFor: "up" }),
    bash("echo done"),
  ]);
  expect([last.text, existsSync(join(pi.home.root, "was-read"))]).toEqual(["done\n", false]);
});

test("a flood in a terminal reaches the log whole, and the screen shows its end", async () => {
  const pi = await usePi();
  const [result] = await pi.run([
    bash("seq 2000000; printf '\\e[?1049hTHE E''ND'; cat", { stdin: "pty", waitFor: "THE END" }),
  ]);
  expect(result.text).toContain("THE END");
  expect(count(readFileSync(join(await logFolder(pi), "bg-1.log"), "latin1"), "\n")).toBe(2_000_000);
});

describe("Pi's terminal", () => {
  /** A terminal that stands for Pi's, and all that is drawn on it. */
  async function useTerminal() {
    const program = `import os, pty
master, slave = pty.openpty()
os.write(1, os.ttyname(slave).encode())
while True: os.write(1, os.read(master, 4096))`;
    const child = spawn("python3", ["-c", program], { stdio: ["ignore", "pipe", "ignore"] });
    onTestFinished(() => void child.kill());
    const path = String((await once(child.stdout, "data"))[0]).trim();
    const drawn = [];
    child.stdout.on("data", (bytes) => drawn.push(String(bytes)));
    return { path, drawn };
  }

  test("is not where gpg asks: it asks in the task's terminal, or fails at once", async (context) => {
    needs(
      context,
      which("gpg") && which("gpg-agent") && which("pinentry-curses"),
      "gpg, gpg-agent and pinentry-curses",
    );
    const { path, drawn } = await useTerminal();
    const home = await useHome({
      env: { GPG_TTY: path, SSH_TTY: path, TERM: "xterm", DISPLAY: undefined, GNUPGHOME: undefined },
    });
    mkdirSync(join(home.root, ".gnupg"), { mode: 0o700 });
    writeFileSync(join(home.root, ".gnupg/gpg-agent.conf"), `pinentry-program ${which("pinentry-curses")}\n`);
    writeFileSync(join(home.cwd, "note.txt"), "secret\n");
    const pi = await usePi({ home });
    const [plain, asked] = await pi.run([
      bash('echo seen >"$SSH_TTY"; gpg --symmetric note.txt', { timeout: 30 }),
      bash('echo seen >"$SSH_TTY"; gpg --symmetric note.txt', { stdin: "pty", waitFor: "Passphrase" }),
    ]);
    expect(plain).toMatchObject({ isError: true, text: expect.stringContaining("exited with code 2") });
    expect(asked.text).toContain("Enter passphrase");
    expect(drawn).toEqual([]);
  });
});
