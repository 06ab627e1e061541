import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sessionPids } from "../../src/process/platform/windows/bash-session.ts";
import { background, bash, logFolder, open, preload, timesTold } from "../support/core-helpers.ts";
import { until } from "../support/until.ts";
import { counted, family, isWine, node, plain, scripts, sharedPi } from "./support/windows.ts";

const shared = sharedPi({ settings: { backgroundBash: { logLimitBytes: 1_000_000, killGraceSeconds: 1 } } }, (home) =>
  preload(
    home,
    `const { spawn } = childProcess;
childProcess.spawn = (file, args, options) => {
  const child = spawn(file, args, options);
  if (args[1] === "pi-bg-supervisor") fs.writeFileSync("../supervisor", String(child.pid));
  return child;
};`,
  ),
);

test("the model starts a build, goes on working, and is woken once with the result", async () => {
  const { pi, home } = shared;
  const build = node(home, "build", 'await gate("go"); console.log("built ✓"); process.exitCode = 3');
  const [start, other] = await pi.run([background(build), bash("echo other work")]);
  assert.equal(plain(other.text), "other work\n");
  assert.deepEqual(pi.notifications(), []);

  open(home);
  const id = start.data.task_id;
  assert.match(plain((await pi.notice(/exited \(code 3\).*build/)).text), /```\nbuilt ✓\n```/);
  assert.equal(await timesTold(pi, id), 1);
  const log = join(await logFolder(pi), `${id}.log`);
  await until(() => existsSync(`${log}.gz`) && !existsSync(log), "the log to be gzipped");
  assert.match((await pi.call("bash_output", { id, filter: "^built" })).text, /built ✓$/m);
});

test("a command arrives whole, its two outputs keep their order, and its code is true", async () => {
  const long = `x='${'a "b" \\ %PATH% é\n'.repeat(1500)}'; echo \${#x}`;
  const [whole, ordered, wrong] = await shared.pi.run([
    bash(`LC_ALL=C.UTF-8; ${long}; echo "[$PI_BASH_COMMAND] $PAGER"`),
    bash("echo 1; echo 2 >&2; echo 3; echo 4 >&2; exit 7"),
    bash("echo ("),
  ]);
  assert.equal(plain(whole.text), `${17 * 1500}\n[] cat\n`);
  assert.equal(plain(ordered.text), "1\n2\n3\n4\n\n\nCommand exited with code 7");
  assert.match(wrong.text, /syntax error/);
  assert.doesNotMatch(wrong.text, /pi-bg/);
});

test("a foreground command is promoted, and can then be waited for, watched and killed on a match", async () => {
  const { pi, home } = shared;
  const steps = 'await gate("one"); console.log("step one"); await gate("two"); console.log("step two"); stay()';
  const done = await pi.begin([bash(node(home, "steps", steps))]);
  await counted(home, "steps", 1);
  await pi.command("/bg now");
  const id = (await done())[0].data.task_id;
  assert.ok(existsSync(join(await logFolder(pi), `${id}.log`)));

  open(home, "one");
  assert.match((await pi.call("bash_output", { id, waitFor: "step one" })).text, /^step one$/m);
  await pi.call("bash_watch", { id, text: "step two", killOnMatch: true });
  open(home, "two");
  await pi.notice(/killed on match/);
  await counted(home, "steps", 0);
});

test('stdin "pipe" takes input and its end', async () => {
  const { pi, home } = shared;
  const source = `console.log("up"); let bytes = 0;
for await (const chunk of process.stdin) if ((bytes += chunk.length) < 99) console.log("got " + chunk);
console.log("total " + bytes)`;
  const [, , first, , , last] = await pi.run([
    bash(node(home, "echo", source), { stdin: "pipe", name: "echo", waitFor: "up" }),
    ["bash_send", { id: "echo", input: "héllo<Enter>" }],
    ["bash_output", { id: "echo", fromLine: 1 }],
    ["bash_send", { id: "echo", input: "x".repeat(60_000), eof: true }],
    ["bash_output", { id: "echo", wait: 60 }],
    ["bash_output", { id: "echo", fromLine: 1 }],
  ]);
  assert.equal(first.data.state, "running");
  assert.match(last.text, /^got héllo\n+total 60007$/m);
  assert.equal(last.data.exit_code, 0);
});

test("a kill ends the whole tree, and a signal that Windows lacks is refused", async () => {
  const { pi, home } = shared;
  const [, sent, interrupted, listed] = await pi.run([
    bash(family(home, "tree"), { name: "tree", waitFor: "child up" }),
    ["bash_send", { id: "tree", signal: "HUP" }],
    ["bash_kill", { id: "tree", signal: "INT" }],
    ["bash_output", { id: "tree" }],
  ]);
  assert.match(sent.text, /Windows has no SIGHUP/);
  assert.match(interrupted.text, /Windows has no SIGINT/);
  assert.deepEqual([sent.isError, interrupted.isError, listed.data.state], [true, true, "running"]);
  assert.equal(scripts(home, "tree").length, 2);

  const killed = await pi.call("bash_kill", { id: "tree" });
  assert.deepEqual([killed.isError, killed.data.reason], [false, "killed by agent"]);
  await counted(home, "tree", 0);
});

test("Esc and /bg kill end a tree too", async () => {
  const { pi, home } = shared;
  const done = await pi.begin([
    bash(family(home, "listed"), { name: "listed", waitFor: "child up" }),
    bash(family(home, "esc")),
  ]);
  await counted(home, "esc", 2);
  await pi.send({ type: "abort" });
  assert.match((await done())[1].text, /Command aborted/);
  await counted(home, "esc", 0);

  await pi.command("/bg kill listed");
  await counted(home, "listed", 0);
  assert.equal((await pi.call("bash_output", { id: "listed", wait: 60 })).data.reason, "killed by user");
});

test("a deadline and the log limit stop a task", async () => {
  const { pi, home } = shared;
  const flood = node(home, "flood", 'for (;;) { console.log("x".repeat(50_000)); await sleep(1); }');
  const [late, , , full] = await pi.run([
    bash(node(home, "late", "stay()"), { timeout: 2 }),
    background(flood, { name: "flood" }),
    ["bash_output", { id: "flood", wait: 60, filter: "nothing" }],
    ["bash_output", { id: "flood", filter: "nothing" }],
  ]);
  assert.match(late.text, /timed out after 2 seconds/);
  assert.equal(full.data.reason, "log limit passed");
  await Promise.all([counted(home, "late", 0), counted(home, "flood", 0)]);
});

test("a task ends at its shell's exit, though a descendant keeps the pipe open", async () => {
  const { pi, home } = shared;
  const [foreground, start] = await pi.run([
    bash(family(home, "front", 'console.log("parent done")')),
    background(family(home, "back", "process.exitCode = 4")),
  ]);
  assert.match(foreground.text, /parent done/);
  assert.equal(foreground.data.exit_code, 0);
  await pi.notice(/exited \(code 4\).*back/);
  await Promise.all([counted(home, "front", 1), counted(home, "back", 1)]);

  // Its parent is gone, so nothing leads to it, and the kill must not claim to have ended it.
  const id = start.data.task_id;
  assert.match((await pi.call("bash_kill", { id })).text, /survived.*holds its output open/);
  for (const { pid } of [...scripts(home, "front"), ...scripts(home, "back")]) process.kill(pid);
  await until(async () => !(await pi.call("bash_output", { id })).data.left_processes, "the leftover to be missed");
});

test("Git Bash tells which processes are in a command's session", async () => {
  const { pi } = shared;
  const shell = process.env.ProgramFiles + (isWine ? "/MSYS2/Library/usr/bin/bash.exe" : "/Git/bin/bash.exe");
  const report = 'read -r winpid </proc/$$/winpid; echo "ids $$ $winpid."';
  const { text } = await pi.call("bash", {
    command: `${report}; read -r`,
    stdin: "pipe",
    waitFor: "ids ",
    name: "ids",
  });
  const [id, winpid] = /^ids (\d+) (\d+)/m.exec(text).slice(1).map(Number);
  assert.deepEqual(await sessionPids({ shell: shell, id }, false), [winpid]);
  await pi.call("bash_kill", { id: "ids" });
  assert.deepEqual(await sessionPids({ shell: shell, id }, true), []);
});

test("a supervisor that is killed leaves its task's exit unknown, and is replaced", async () => {
  const { pi } = shared;
  const { text } = await pi.call("bash", {
    command: "echo up; read -r",
    stdin: "pipe",
    waitFor: "up",
    name: "orphan",
  });
  assert.match(text, /keeps running/);
  process.kill(Number(readFileSync(join(shared.home.root, "supervisor"), "utf8")));
  assert.equal((await pi.call("bash_output", { id: "orphan", wait: 60 })).data.state, "unknown");
  assert.equal(plain((await pi.call("bash", { command: "echo again" })).text), "again\n");
});

test("a failure to get a terminal fails only that start", { skip: !isWine && "Windows has terminals" }, async () => {
  const [terminal, after] = await shared.pi.run([bash("echo ran >ran", { stdin: "pty" }), bash("echo fine >fine")]);
  assert.equal(terminal.isError, true);
  assert.match(terminal.text, /stdin "pty"/);
  assert.equal(after.isError, false);
  assert.equal(readFileSync(join(shared.home.cwd, "fine"), "utf8"), "fine\n");
  assert.equal(existsSync(join(shared.home.cwd, "ran")), false);
});
