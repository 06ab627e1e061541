import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { useHome, usePi } from "../support/fixtures.ts";
import { PI_BIN, PROJECT } from "../support/home.ts";
import { textOf } from "../support/model.ts";
import { startPi } from "../support/pi.ts";
import { KEYS } from "../support/terminal.ts";
import { inBackground, useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

const modelHears = ({ home }, text: string) =>
  until(() => home.model.requests.flatMap(({ news }) => news.map(textOf)).find((sent) => sent.includes(text)), text);

test("the list is live, keeps its selection, and kills and restarts after asking", async () => {
  const pi = await useTerminal();
  await pi.play([
    inBackground("echo from-$((1)); sleep 300", { name: "one" }),
    inBackground(`echo from-$((2)); ${waitAt("go")}`, { name: "two" }),
    ["bash", { command: "sleep 301 >/dev/null 2>&1 &" }],
  ]);
  pi.submit("/bg");
  await pi.see(/›● bg-2 \(two\) .*\n ● bg-1 \(one\) .*\n ✓ bg-3 .*left processes.*\n.*\n from-2/);
  pi.open("go");
  await pi.see(/ ● bg-1 .*\n ✓ bg-3 .*\n›✓ bg-2 /);

  pi.press(KEYS.up, "x");
  await pi.see(/Stop what bg-3 left running\?.*\n sleep 301/);
  pi.press("y");
  await pi.see("stopped the processes it left running");
  pi.press(KEYS.up, "x");
  await pi.see("Kill bg-1?");
  pi.press(KEYS.escape);
  await pi.see(/›● bg-1 .*from-1.*q close/s);
  pi.press("x", "t", "y"); // text that was meant for the editor kills nothing
  pi.press("r");
  await pi.see(/›● bg-1 .*Restart bg-1\?/s);
  pi.press("y");
  await pi.see("Restarted bg-1 as bg-4 (one).");
  await modelHears(pi, "bg-1 (one) killed (killed by user)");
  pi.press(KEYS.home, "x");
  await pi.see("Kill bg-4?");
  pi.press(KEYS.enter);
  await pi.see(/bg-4 \(one\) stopped after/);
  expect(pi.home.processes().filter(({ command }) => command.startsWith("sleep"))).toEqual([]);
});

test("a failed, gzipped log opens at its trouble, and scrolls and searches throughout", async () => {
  const pi = await useTerminal();
  const command =
    "seq -f 'row %g' 1 90000; echo 'error: first'; seq -f 'row %g' 90001 300000; echo 'error: second'; seq 50; exit 1";
  await pi.play([inBackground(command, { name: "big" })]);
  await until(
    () => readdirSync(pi.home.state, { recursive: true }).some((name) => name.endsWith("bg-1.log.gz")),
    "gzip",
  );
  pi.submit("/bg BIG");
  await pi.see(/row 90000\n▌error: first\n row 90001/);
  const steps: [string, RegExp][] = [
    ["e", /▌error: second/],
    ["e", /▌error: first.*Went on from the top/s],
    [KEYS.home, /^.*\n row 1\n/],
    [KEYS.down + KEYS.down, /^.*\n row 3\n/],
    [KEYS.pageDown, /^.*\n row 29\n/],
    [KEYS.wheelUp, /^.*\n row 2[0-8]\n/],
    [`/ROW 5${KEYS.enter}`, /Not found: ROW 5/],
    [`/row 29999${KEYS.enter}`, /▌row 29999\n/],
    ["n", /▌row 299990\n/],
    ["n", /▌row 299991\n/],
    ["N", /▌row 299990\n/],
    ["N", /▌row 29999\n/],
    ["N", /▌row 299999\n/],
    [KEYS.end, / 50\n─/],
    [KEYS.pageUp, / 24\n─/],
    [KEYS.escape, /›✗ bg-1 \(big\)/],
  ];
  for (const [keys, screen] of steps) {
    pi.press(keys);
    await pi.see(screen);
  }
  pi.press("q");
  await pi.gone("q close");
  await pi.play([["bash_output", { id: "big" }]]);
  expect(await modelHears(pi, "More remaining")).toContain("\nrow 1\nrow 2\n");
});

test("the log view follows at the bottom, and keeps its place otherwise", async () => {
  const pi = await useTerminal();
  await pi.play([
    inBackground(`seq 100; ${waitAt("a")}; seq 101 200; ${waitAt("b")}; seq 201 300; printf '%0150d' 0; echo far`),
  ]);
  pi.submit("/bg tail bg-1");
  await pi.see(/following.* 100\n─/s);
  pi.open("a");
  await pi.see(/ 200\n─/);
  pi.press(KEYS.up);
  await pi.see(/ 199\n─/);
  pi.open("b");
  expect(await pi.see("exited (code 0)")).toMatch(/ 199\n─/);
  pi.press(KEYS.end);
  await pi.see(/0…\n─/);
  pi.press(KEYS.right.repeat(3));
  await pi.see("0far");
});

test("subcommands complete, run, pick and explain themselves", async () => {
  const pi = await useTerminal();
  pi.submit("/bg run echo by-$((6*7)); sleep 300");
  await pi.see(/● bg-1 .*by-42/);
  pi.submit("/bg frob");
  await pi.see(/Known tasks: bg-1\. The verbs are list, log,\s+tail/);
  pi.submit("/bg kill bg-1 FOO");
  await pi.see('Unknown signal "FOO". Use TERM, INT, KILL.');
  pi.press("/bg ki");
  await pi.see("Stop tasks");
  pi.press(KEYS.tab);
  await pi.see("/bg kill\n");
  pi.press(" b");
  await pi.see(/→ bg-1 +running · echo/);
  pi.press(KEYS.escape);
  await pi.gone("→ bg-1");
  pi.press("\x15");
  pi.submit("/bg kill");
  await pi.see("Kill which task?");
  pi.press(KEYS.enter);
  await pi.see("Kill bg-1?");
  pi.press(KEYS.enter);
  expect(await pi.see(/bg-1 stopped after \S+: killed \(killed by user\)/)).not.toContain("■ bg-1 killed");
  expect(pi.home.model.requests).toEqual([]);
});

test("another session's detached task is listed apart, and a key adopts it", async () => {
  const pi = await useTerminal();
  const other = await startPi(pi.home);
  const { data } = await other.call("bash", { command: `echo soak-$((1)); ${waitAt("go")}; exit 5`, detach: true });
  await other.stop();
  pi.submit("/bg");
  await pi.see(new RegExp(`Detached tasks of other sessions\n›● ${data.pool_id} .*soak-1.*o adopt`, "s"));
  pi.press("o");
  await pi.see(`Adopted ${data.pool_id} as bg-1`);
  pi.open("go");
  expect(await modelHears(pi, "bg-1 exited (code 5)")).toContain("soak-1");
});

test("over RPC, /bg is a select and a confirm", async () => {
  const pi = await usePi();
  await pi.run([inBackground("sleep 300")]);
  pi.write({ type: "prompt", message: "/bg" });
  const select = await pi.event(({ method }) => method === "select");
  expect(select.options).toEqual([expect.stringMatching(/^bg-1 \| running \| .* \| sleep 300$/)]);
  pi.write({ type: "extension_ui_response", id: select.id, value: select.options[0] });
  const confirm = await pi.event(({ method }) => method === "confirm");
  expect(confirm).toMatchObject({ title: "Kill bg-1?", message: "sleep 300" });
  pi.write({ type: "extension_ui_response", id: confirm.id, confirmed: true });
  await pi.notice(/killed \(killed by user\)/);
});

test("with no UI, /bg prints the list and kills nothing", async () => {
  const home = await useHome();
  const start = JSON.stringify([["bash", { command: "sleep 300", detach: true }]]);
  const running = promisify(execFile)(PI_BIN, ["-e", PROJECT, "-p", start, "/bg kill bg-1", "/bg"], {
    cwd: home.cwd,
    env: home.env,
  });
  running.child.stdin.end();
  const { stdout, stderr } = await running;
  expect((stdout + stderr).match(/^bg-1 \| running, detached \| .* \| sleep 300$/gm)).toHaveLength(2);
  expect(home.processes().map(({ command }) => command)).toContain("sleep 300");
});

test("a dialog that opens over the list is seen, and the list comes back after it", async () => {
  const pi = await useTerminal({ settings: { backgroundBash: { allowInput: "ask" } } });
  pi.submit(
    JSON.stringify([
      ["bash", { command: "echo up; cat", stdin: "pipe" }],
      ["bash", { command: waitAt("go") }],
      ["bash_send", { id: "bg-1", input: "risky<Enter>" }],
    ]),
  );
  await pi.see("bg: 1");
  pi.submit("/bg");
  await pi.see("Background tasks");
  pi.open("go");
  expect(await pi.see("Send to bg-1?")).not.toContain("Background tasks");
  pi.press(KEYS.escape);
  await modelHears(pi, "The user declined");
  await pi.see("Background tasks");
  pi.press("q");
  await pi.gone("Background tasks");
});

test("leaving a log selects its task, sideways scrolling stops at the text, and a question shows its whole command", async () => {
  const pi = await useTerminal({ columns: 60 });
  await pi.play([
    inBackground(`printf '%070d-END\\n' 0; : ${"x ".repeat(40)}; sleep 300 #LAST`),
    inBackground("sleep 301"),
  ]);
  pi.submit("/bg bg-1");
  await pi.see(/^ 0000/m);
  pi.press(...Array(9).fill(KEYS.right));
  await pi.see(/^ 0+-END.*from column 21/ms);
  pi.press(KEYS.escape);
  await pi.see("›● bg-1");
  pi.press("x");
  await pi.see(/Kill bg-1\?.*#LAST/s);
});

test("run takes flags, and restart, kill all, clear and help do as they say", async () => {
  const pi = await useTerminal({ rows: 60 });
  const steps: [string, string | RegExp][] = [
    ['run --name "my repl" --pty test -t 0 && echo tty-$((1)); cat', /● my repl .*tty-1/],
    ["run --detach --name db sleep 300", "Started bg-2 (db): sleep 300"],
    ["restart my repl", "Restarted bg-1 as bg-3 (my repl)."],
    ["clear", "Cleared 1 finished task."],
    ["help", /\/bg restart \[task…\|all\].*--detach/s],
    ["kill all", /bg-2 \(db\) stopped.*\n.*bg-3 \(my repl\) stopped/],
    ["list", /0 running · 2 finished\n.*bg-3.*\n.*bg-2 .*detached.*\n─/],
  ];
  for (const [line, screen] of steps) {
    pi.submit(`/bg ${line}`);
    await pi.see(screen);
  }
  expect(pi.home.model.requests).toEqual([]);
});

test("a task that is named like a newer verb is still reached by its name", async () => {
  const pi = await usePi();
  const names = ["all", "help", "clear", "restart", "restart all"];
  await pi.run([names.map((name) => inBackground("sleep 300", { name }))]);
  const answer = async (line: string) => {
    await pi.command(`/bg ${line}`);
    // The restarted task is the person's, so its end gets a line of its own, before or after the answer.
    return pi.notifications().findLast((text) => !/^bg-6 .*killed by user.*: sleep 300$/.test(text));
  };
  for (const name of names) expect(await answer(name)).toContain(`(${name}): running`);
  expect(await answer("--help")).toContain("/bg kill [task…|all]");
  expect(await answer("restart restart")).toMatch(/^Restarted bg-\d as bg-6 \(restart\)/);
  expect(await answer("kill all")).toMatch(/^bg-\d \(all\) stopped.*--all stops every task\.$/);
  expect((await answer("kill --all")).match(/stopped after/g)).toHaveLength(4);
  expect(await answer("--clear")).toBe("Cleared 6 finished tasks.");
});

test("a failed task's preview shows why it failed, not its last lines", async () => {
  const pi = await useTerminal({ columns: 80, rows: 14 });
  const ok = (from: number) => `seq -f 'ok %g - works' ${from} ${from + 99}`;
  pi.submit(`/bg run ${ok(1)}; echo 'not ok 101 - adds'; echo "  expected 3, got $((4))"; ${ok(102)}; exit 1`);
  await pi.see("exited (code 1)");
  pi.submit("/bg");
  expect(await pi.see(/101: not ok 101 - adds\n 102: +expected 3, got 4/)).not.toContain("ok 201");
});
