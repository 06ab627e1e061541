import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Value } from "typebox/value";
import { expect, test } from "vitest";
import { TOOLS } from "../../src/tools/definitions.ts";
import {
  background,
  bash,
  body,
  created,
  finish,
  gate,
  isLinux,
  logFolder,
  nothingLeft,
  open,
  running,
  runs,
  timesTold,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { type Call, textOf } from "../support/model.ts";
import type { Pi } from "../support/pi.ts";

/** A result without what differs between two runs, and with the content of the file that it points to. */
function comparable(pi: Pi, { text, data, details, isError }) {
  const path = details?.fullOutputPath;
  const result = {
    text,
    details,
    isError,
    data: data && { ...data, wall_time_seconds: typeof data.wall_time_seconds },
  };
  const json = JSON.stringify(result)
    .replaceAll(pi.home.root, "HOME")
    .replace(/pi-bash-\w+/g, "pi-bash");
  return { ...JSON.parse(json), fullOutput: path && readFileSync(path, "utf8") };
}

test("the foreground answers as Pi's own bash does, call by call", async () => {
  const [ours, plain] = await Promise.all([usePi(), usePi({ extensions: [] })]);
  const calls = [
    ...[
      "echo hi",
      "true",
      "",
      "printf 'no newline'",
      "printf '\\n\\n  a\\tb  \\n\\n'",
      "echo 'é 列 🚀'",
      "echo oops >&2; exit 3",
      "exit 255",
      "no-such-program",
      "no-such-program; exit",
      "true\nno-such-program",
      "/dev/null",
      "echo halfway; kill -KILL $$",
      "kill -TERM $$",
      "exec sh -c 'exit 9'",
      "trap 'echo bye; exit 4' EXIT; echo hi",
      "set -e; false; echo unreachable",
      "cat <<EOF\none\n$((1 + 1))\nEOF",
      "echo hi # note",
      "echo a \\",
      "trap 'echo err' ERR; false",
      "set -u; echo $unset_name; echo after",
      "exec >&- 2>&-; exit 4",
      'echo "$0 $# $- $LINENO $SHLVL"; pwd',
      "cat; read -r line; echo $?",
      "set -o pipefail; yes | head -1",
      "trap; umask; echo 3 >&3",
      "seq 2000",
      "seq 2001",
      "seq 5000; exit 1",
      "seq 300000",
      "seq 1000000; exit 2",
      "seq -f '%0200g' 500",
      "head -c 200000 /dev/zero | tr '\\0' x",
      "head -c 200000 /dev/zero | tr '\\0' x; echo; echo end",
    ].map((command) => bash(command)),
    bash("echo in time", { timeout: 60 }),
    bash("sleep 300", { timeout: 0.2 }),
    bash("true", { timeout: -1 }),
    bash("true", { timeout: 1e10 }),
  ];
  const [got, wanted] = await Promise.all([ours.run(calls), plain.run(calls)]);
  expect(wanted).toHaveLength(calls.length);
  for (const [index, [, args]] of calls.entries()) {
    expect.soft(comparable(ours, got[index]), JSON.stringify(args)).toEqual(comparable(plain, wanted[index]));
  }

  const aborted = await Promise.all(
    [ours, plain].map(async (pi) => {
      const from = pi.events.length;
      const end = await pi.begin([bash("trap '' TERM; echo partial; sleep 300")]);
      await pi.event((e) => e.partialResult && textOf(e.partialResult).includes("partial"), { from });
      await pi.send({ type: "abort" });
      return comparable(pi, (await end())[0]);
    }),
  );
  expect(aborted[0]).toEqual(aborted[1]);
  expect(aborted[0].text).toContain("Command aborted");
  await nothingLeft(ours);

  expect((await ours.call("bash_tasks")).text).toBe("No background tasks.");
  expect(readdirSync(await logFolder(ours))).toEqual(["owner.pid"]);
  expect((await ours.run([background("sleep 300")]))[0].data.task_id).toBe("bg-1");
  expect(ours.notices()).toEqual([]);
});

test("the full-output file has the command's own bytes", async () => {
  const pi = await usePi();
  for (const count of [2001, 200_000]) {
    const bytes = Buffer.from("caf\xe9\r\n".repeat(count), "latin1");
    writeFileSync(join(pi.home.cwd, "menu"), bytes);
    const { text, details } = await pi.call("bash", { command: "cat menu" });
    expect(text).toMatch(new RegExp(`caf\ufffd\n\n.Showing lines .* of ${count}\\..*not valid UTF-8`, "s"));
    expect(readFileSync(details.fullOutputPath).equals(bytes)).toBe(true);
  }
});

test("the shell's own messages differ from Pi's only in showing that the command is evaluated", async () => {
  const [ours, plain] = await Promise.all([usePi(), usePi({ extensions: [] })]);
  const commands = ["if true; then", "echo 'unclosed", "exec 2>&1; set -x; echo hi", "true; sh -c 'kill -KILL $$'"];
  const [got, wanted] = await Promise.all([ours, plain].map((pi) => pi.run(commands.map((command) => bash(command)))));
  expect(got.map(({ data }) => data.exit_code)).toEqual(wanted.map(({ data }) => data.exit_code));
  expect(got[0].text).toBe(wanted[0].text.replace("-c:", "eval:"));
  expect(got[1].text).toBe(wanted[1].text.replace("-c:", "eval:"));
  expect(got[2].text).toBe(`+${wanted[2].text}`);
  expect(got[3].text).toContain("Killed");
});

test("an argument that looks like one of ours is refused, and a harmless one is ignored", async () => {
  const pi = await usePi();
  const [near, harmless] = await pi.run([
    ["bash", { command: "echo ran", in_background: true }],
    ["bash", { command: "echo ran", description: "Say so" }],
  ]);
  expect(near).toMatchObject({
    isError: true,
    text: expect.stringMatching(/"in_background".*timeout, background/),
  });
  expect(harmless.text).toBe("ran\n");
});

test("commands get Pi's shell, prefix and variables, and nothing waits for a person", async () => {
  const home = await useHome({
    settings: { shellPath: "~/shell", shellCommandPrefix: "greet() { echo from-prefix; }" },
    env: { GIT_EDITOR: "sleep 300 #", EDITOR: "vi", PAGER: "less", CI: undefined, TERM: "vt220" },
  });
  writeFileSync(join(home.root, "shell"), '#!/bin/sh\nVIA=own-shell exec bash "$@"\n', { mode: 0o755 });
  const pi = await usePi({ home });
  const command = `greet; echo $VIA $PI_SESSION_ID $PI_MODEL
echo $GIT_TERMINAL_PROMPT $GIT_EDITOR $EDITOR $VISUAL $PAGER $GIT_PAGER $PYTHONUNBUFFERED "[$CI]" $TERM; cat`;
  const wanted = `from-prefix\nown-shell ${(await pi.state()).sessionId} scripted\n0 true true true cat cat 1 [] vt220\n`;
  expect((await pi.call("bash", { command })).text).toBe(wanted);
  expect((await finish(pi, command)).notice).toContain(wanted);

  const commit = await pi.call("bash", {
    command: "git init -q; git -c user.name=a -c user.email=a@example.com commit --allow-empty",
  });
  expect(commit.data.exit_code).toBe(1);
  expect(commit.text).toContain("empty commit message");
});

test("a command reads the same in the foreground and in the background", async () => {
  const pi = await usePi({ env: { PYTHONUNBUFFERED: "" } });
  const cases = [
    ["echo one; echo two | tee /dev/stderr >/dev/null; echo three >/dev/stdout; echo four", "one\ntwo\nthree\nfour\n"],
    ["cat <<EOF\nheredoc\nEOF", "heredoc\n"],
    ["echo hi # note", "hi\n"],
    ["env | grep ^PYTHONUNBUFFERED=", "PYTHONUNBUFFERED=\n"],
    ["for i in $(seq 5000); do printf '\\rstep %d/5000' $i; done; printf '\\nok\\r\\n'", "step 5000/5000\nok\n"],
    ["printf '\\033[31mred\\033[0m\\033]0;title\\007\\ta\\001b\\n'", "red\tab\n"],
  ];
  if (isLinux)
    cases.push(["while grep -qa nightly-job /proc/{$$,$PPID}/cmdline; do sleep 1; done; echo finished", "finished\n"]);
  for (const [command, output] of cases) {
    expect.soft((await pi.call("bash", { command })).text, command).toBe(output);
    const { id } = await finish(pi, command);
    expect.soft((await pi.call("bash_output", { id })).data.output, command).toBe(output);
  }

  const late = await pi.call("bash", { command: "(while kill -0 $$ 2>/dev/null; do :; done; echo late) & echo early" });
  expect(late.data.output).toBe("early\nlate\n");

  const from = pi.events.length;
  const end = await pi.begin([bash(`printf 'first\\n10%%\\r20%%'; ${gate()}; printf '\\r100%%\\n'`)]);
  await pi.event((e) => e.partialResult && textOf(e.partialResult) === "first\n20%", {
    from,
    what: "the unfinished line",
  });
  open(pi.home);
  expect((await end())[0].text).toBe("first\n100%\n");
});

test("a command that leaves processes behind returns and becomes a finished task", async () => {
  const pi = await usePi();
  const [server, chatty, bare, list] = await pi.run([
    bash("python3 -m http.server 0 --bind 127.0.0.1 >/dev/null 2>&1 & echo launched"),
    bash("(while :; do echo tick; sleep 0.03; done) & echo done"),
    bash("sleep 300 &"),
    ["bash_tasks", {}],
  ]);
  expect(server.text).toMatch(/^launched\n[\s\S]*bg-1/);
  expect(server.data).toMatchObject({ output: "launched\n", exit_code: 0, task_id: "bg-1" });
  expect(chatty.text).toMatch(/done\n[\s\S]*bg-2/);
  expect(bare.text).toMatch(/^\(no output\)\n[\s\S]*bg-3/);
  expect(list.text.match(/^bg-\d \| exited \(code 0\), left processes running/gm)).toHaveLength(3);

  for (const id of ["bg-1", "bg-2", "bg-3"]) {
    const kill = await pi.call("bash_kill", { id });
    expect(kill.text).toContain("stopped the processes it left running");
    expect(kill.data).toMatchObject({ state: "exited", exit_code: 0 });
  }
  await nothingLeft(pi);
  expect((await pi.call("bash_tasks")).text).not.toContain("left processes running");
  expect(pi.notices()).toEqual([]);
});

test("a timeout and Esc kill at once, with no chance to clean up", async () => {
  const pi = await usePi({ env: { PI_BG_BASH_GRACE_MS: "600000" } });
  const command = "trap 'touch cleaned' TERM; sh -c 'trap \"\" TERM; sleep 300' & wait";
  expect(await pi.call("bash", { command, timeout: 0.5 })).toMatchObject({
    isError: true,
    text: "Command timed out after 0.5 seconds",
  });
  await nothingLeft(pi);

  for (const more of [{}, { waitFor: "READY" }]) {
    const end = await pi.begin([bash(command, more)]);
    await running(pi.home, "sleep 300");
    await pi.send({ type: "abort" });
    expect((await end())[0].text).toContain("Command aborted");
    await nothingLeft(pi);
  }
  for (let round = 0; round < 5; round++) {
    const from = pi.events.length;
    const end = await pi.begin([bash(command)]);
    await pi.event((e) => e.type === "tool_execution_start", { from });
    await pi.send({ type: "abort" });
    expect((await end())[0].isError).toBe(true);
    await nothingLeft(pi);
  }
  expect(existsSync(join(pi.home.cwd, "cleaned"))).toBe(false);
  expect((await pi.call("bash_tasks")).text).toBe("No background tasks.");
});

test("a bad argument is named before anything starts, and an empty one is unset", async () => {
  const pi = await usePi();
  const bad: [string, object, RegExp][] = [
    ["bash", {}, /command/],
    ["bash", { command: ["touch", "ran"] }, /command.*string/],
    ["bash", { command: "touch ran\0" }, /command.*NUL/],
    ["bash", { command: "touch ran", waitFor: "x", waitForRegex: "x" }, /waitFor and waitForRegex/],
    ["bash", { command: "touch ran", background: true, timeout: -1 }, /timeout/],
    ["bash", { command: "touch ran", timeout: "soon" }, /timeout[\s\S]*number/],
    ["bash", { command: "touch ran", background: "maybe" }, /background[\s\S]*(boolean|true)/],
    ["bash_output", {}, /id/],
    ["bash_output", { id: "bg-9" }, /bg-9.*no background tasks/],
  ];
  const results = await pi.run(bad.map(([name, args]) => [name, args]));
  for (const [index, [, args, text]] of bad.entries()) {
    expect
      .soft(results[index], JSON.stringify(args))
      .toMatchObject({ isError: true, text: expect.stringMatching(text) });
  }
  expect(existsSync(join(pi.home.cwd, "ran"))).toBe(false);

  const unset = { timeout: 0, background: false, waitFor: "", name: "", server: false, stdin: "", detach: false };
  const [plain, start, read, ...unknown] = await pi.run([
    bash("echo hi", unset),
    bash("sleep 300", { ...unset, background: true }),
    ["bash_output", { id: "bg-1", latest: false, filter: "", wait: 0, waitFor: "", digest: false, fromLine: 0 }],
    ["bash_output", { id: "bg-7" }],
    ["bash_kill", { id: "bg-7" }],
  ]);
  expect(plain.text).toBe("hi\n");
  expect(start.data).toEqual({ output: "", truncated: false, task_id: "bg-1", wall_time_seconds: expect.any(Number) });
  expect(body(read)).toBe("(no new output)");
  for (const result of unknown)
    expect(result).toMatchObject({ isError: true, text: expect.stringMatching(/bg-7.*bg-1/) });
});

test("a command may be 4 MiB long, and no longer", async () => {
  const pi = await usePi();
  const ofLength = (bytes: number) => "\necho ran".padStart(bytes, "#");
  const answers = [bash(ofLength(2 ** 22)), bash(ofLength(2 ** 22 + 1)), background(ofLength(200_000))];
  const [longest, tooLong] = await pi.run(answers);
  expect(longest.text).toBe("ran\n");
  expect(tooLong).toMatchObject({ isError: true, text: expect.stringContaining("4 MiB") });
  expect((await pi.notice(/bg-1 exited \(code 0\)/)).text).toContain("\nran\n");
});

test("tasks outlive their working folder, and the next start names it", async () => {
  const pi = await usePi();
  const { cwd, root } = pi.home;
  await pi.run([background(`touch up; ${gate(join(root, "go"))}; echo survived`), background("sleep 300")]);
  await created(pi.home, "up");
  rmSync(cwd, { recursive: true });
  for (const result of await pi.run([bash("true"), background("true")])) {
    expect(result).toMatchObject({
      isError: true,
      text: expect.stringContaining(`Working directory does not exist: ${cwd}`),
    });
  }
  expect(readdirSync(await logFolder(pi)).sort()).toEqual(["bg-1.log", "bg-2.log", "journal.jsonl", "owner.pid"]);
  open(pi.home, "../go");
  await pi.notice(/bg-1 exited \(code 0\)/);
  const [read, kill, list] = await pi.run([
    ["bash_output", { id: "bg-1" }],
    ["bash_kill", { id: "bg-2" }],
    ["bash_tasks", {}],
  ]);
  expect(body(read)).toBe("survived");
  expect(kill.data.state).toBe("killed");
  expect(runs(pi.home, "sleep 300")).toBe(false);
  expect(list.data.tasks.map((task) => task.task_id)).toEqual(["bg-1", "bg-2"]);
  mkdirSync(cwd);
  expect((await pi.run([background("sleep 300")]))[0].data.task_id).toBe("bg-3");
  expect(await timesTold(pi, "bg-1")).toBe(1);
});

test("the tools add little to a request, and neither they nor the system prompt ever change", async () => {
  const [ours, plain] = await Promise.all([usePi(), usePi({ extensions: [] })]);
  await plain.run([bash("true")]);
  await finish(ours, "echo done");
  await ours.run([background("sleep 300")]);
  await ours.reload();
  await ours.call("bash_kill", { id: "bg-2" });
  const prefixes = ({ home }: Pi) =>
    home.model.requests.map(({ body }) => JSON.stringify([body.tools, body.messages[0]]));
  expect(new Set(prefixes(ours)).size).toBe(1);
  expect(prefixes(ours)[0].length - prefixes(plain)[0].length).toBeLessThan(4000);
  const { tools, messages } = ours.home.model.requests[0].body;
  expect(
    tools
      .map((tool) => tool.function.name)
      .filter((name) => name.startsWith("bash"))
      .sort(),
  ).toEqual(["bash", "bash_kill", "bash_output", "bash_send", "bash_tasks", "bash_watch"]);
  for (const advice of ["background", "Never poll", "end your turn"]) expect(textOf(messages[0])).toContain(advice);
});

test("a start that fails leaves no task and no log", async () => {
  const pi = await usePi({ settings: { shellPath: "/no/such/shell" } });
  for (const result of await pi.run([bash("true"), background("true")])) {
    expect(result).toMatchObject({ isError: true, text: expect.stringContaining("/no/such/shell") });
  }
  expect((await pi.call("bash_tasks")).text).toBe("No background tasks.");
  expect(readdirSync(pi.home.state, { recursive: true }).filter((name) => name.includes(".log"))).toEqual([]);
});

test("every result fits its tool's output schema", async () => {
  const pi = await usePi();
  const calls: Call[] = [
    bash("seq 5000; exit 1"),
    bash("sleep 300 &"),
    bash("seq 5000; echo READY; sleep 300", { waitFor: "READY" }),
    background("sleep 300", { name: "nap" }),
    ["bash_output", { id: "bg-1" }],
    ["bash_output", { id: "bg-2" }],
    ["bash_kill", { id: "bg-2" }],
    ["bash_kill", { id: "bg-2" }],
    ["bash_tasks", {}],
  ];
  const results = await pi.run(calls);
  for (const [index, [name, args]] of calls.entries()) {
    expect([...Value.Errors(TOOLS[name].outputSchema, results[index].data)], JSON.stringify(args)).toEqual([]);
  }
});
