// The pi-bg command, beside real Pis. install.test.ts runs it from the tarball.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash, finish, gate, logFolder, numbers, open, running, runs } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { piBgIn } from "../support/pi-bg.ts";
import { until } from "../support/until.ts";

const SERVER = `node -e 'require("net").createServer().listen(0, "127.0.0.1")'`;
const json = async (done) => JSON.parse((await done).stdout);

test("ls shows every Pi's tasks in the tools' shape, this folder's first, and an ambiguous name lists the choices", async () => {
  const home = await useHome();
  const cwd = join(home.root, "other");
  mkdirSync(cwd);
  const [there, here] = [await usePi({ home: { ...home, cwd } }), await usePi({ home })];
  await there.run([background("sleep 601", { name: "web" })]);
  await finish(here, "exit 3");
  await here.run([bash(SERVER, { name: "web", server: true }), bash("sleep 602", { detach: true }), bash("true")]);
  const piBg = piBgIn(home);

  const listed = await json(piBg("ls", "--json"));
  const { tasks } = (await here.call("bash_tasks")).data;
  const timeless = ({ wall_time_seconds, cpu_percent, memory_bytes, ...rest }) => rest;
  expect(listed).toMatchObject([...tasks.slice(1).map(timeless), { command: "sleep 601", folder: cwd }]);
  expect(listed[0].ports).toHaveLength(1);
  expect((await piBg("ls")).stdout).toMatch(
    /^\w{6}\/bg-2 +web +running, listening on port \d+ +\d\d:\d\d +\S+ +\d+% +\d+ MB +\. +node -e/m,
  );
  expect((await json(piBg("ls", "--all", "--json"))).map(({ exit_code }) => exit_code)).toEqual([
    undefined,
    undefined,
    3,
    undefined,
  ]);

  const elsewhere = piBgIn(home, { cwd: home.root });
  const refused = await elsewhere("kill", "web");
  expect(refused.code).toBe(2);
  for (const part of ["ambiguous", listed[0].address, listed[2].address]) expect(refused.stderr).toContain(part);
  expect((await piBg("kill", "WEB")).stdout).toMatch(/^bg-2 \(web\) stopped after \S+: killed \(killed by user\)\.\n$/);
  await here.notice(/bg-2 \(web\) killed \(killed by user\)/);
  expect(runs(home, "sleep 601")).toBe(true);
  expect((await elsewhere("kill", listed[1].address)).code).toBe(0);
  await here.notice(/bg-3 killed \(killed by user\)/);
});

test("logs prints cleaned output, -n its end, and -f follows until the task ends, whose code wait gives", async () => {
  const pi = await usePi();
  const piBg = piBgIn(pi.home);
  const command = `seq 30000; printf '\\033[31m10%%\\rred\\033[0m\\n'; ${gate()}; printf last; exit 5`;
  await pi.run([bash(command, { waitFor: "red", name: "job" })]);
  expect((await piBg("logs", "-n", "2", "job")).stdout).toBe("30000\nred\n");
  const [following, waiting] = [piBg("logs", "-f", "-n1", "1"), piBg("wait", "job")];
  await until(() => following.printed.stdout === "red\n", "the last line");
  open(pi.home);
  expect(await following).toEqual({ code: 0, stdout: "red\nlast", stderr: "" });
  expect(await waiting).toEqual({ code: 5, stdout: "", stderr: "" });

  await pi.stop();
  const whole = [...numbers(1, 30_000), "red", "last"];
  expect((await piBg("logs", "job")).stdout).toBe(whole.join("\n"));
  expect((await piBg("logs", "-n", "20000", "job")).stdout).toBe(whole.slice(-20_000).join("\n"));
});

test("logs -n prints no more lines than asked from a log that is growing", async () => {
  const pi = await usePi();
  await pi.run([bash("while :; do seq 50; sleep 0.001; done", { waitFor: "50", name: "busy" })]);
  expect((await piBgIn(pi.home)("logs", "-n", "2", "busy")).stdout).toMatch(/^\d+\n\d+\n$/);
});

test("kill works while Pi is suspended, and Pi still reports it as the user's", async () => {
  const pi = await usePi();
  await pi.run([background("sleep 603")]);
  const journal = join(await logFolder(pi), "journal.jsonl");
  await until(() => readFileSync(journal, "utf8").includes('"process"'), "the process to be recorded");
  process.kill(pi.pid, "SIGSTOP");
  const killed = await piBgIn(pi.home)("kill", "bg-1");
  const isLeft = runs(pi.home, "sleep 603");
  process.kill(pi.pid, "SIGCONT");
  expect({ ...killed, isLeft }).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("bg-1 stopped"),
    isLeft: false,
  });
  await pi.notice(/bg-1 killed \(killed by user\)/);
});

test("with no Pi running it kills a detached task, ends a wait on a crashed Pi's, and never signals a reused pid", async () => {
  const pi = await usePi();
  const { home } = pi;
  const piBg = piBgIn(home);
  const [, , { data }] = await pi.run([
    background("sleep 604"),
    bash("sleep 605", { detach: true, name: "soak" }),
    bash("sleep 606", { detach: true, name: "reused" }),
  ]);
  await running(home, "sleep 604", "sleep 605", "sleep 606");
  const waiting = piBg("wait", "bg-1");
  await pi.stop("SIGKILL");
  expect(await waiting).toMatchObject({ code: 143, stderr: "bg-1: killed (session ended)\n" });
  expect((await piBg("kill", "soak")).stdout).toContain("(soak) stopped");
  expect((await piBg("wait", "soak")).stderr).toContain("killed (killed by user)");
  expect(runs(home, "sleep 605")).toBe(false);

  const stranger = spawn("sleep", ["607"], { env: home.env, detached: true, stdio: "ignore" });
  const path = join(home.state, "pi-bg/_pool", data.pool_id, "record.json");
  writeFileSync(
    path,
    JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), pid: stranger.pid, processStart: "0" }),
  );
  expect((await piBg("kill", "reused")).code).toBe(0);
  expect(runs(home, "sleep 607")).toBe(true);
});

test("digest reads a file or stdin, and mistakes are named", async () => {
  const home = await useHome();
  const input = `${"ok\n".repeat(5000)}error: disk full\n${numbers(1, 5000).join(" done\n")}\n`;
  writeFileSync(join(home.cwd, "build.log"), input);
  const piBg = piBgIn(home, { input });
  const [file, piped] = await Promise.all([piBg("digest", "build.log"), piBg("digest", "-")]);
  expect(file.stdout).toContain("error: disk full");
  expect(file.stdout.length).toBeLessThan(4100);
  expect(piped).toEqual(file);
  expect(await json(piBg("ls", "--json"))).toEqual([]);
  const mistakes = [
    [["digest", "nothing.log"], 'No file or task is called "nothing.log"'],
    [["logs", "-n", "x", "web"], "-n takes a whole number"],
    [["kill"], "kill takes one task"],
    [["stop", "web"], 'Unknown command "stop"'],
  ] as const;
  for (const [args, words] of mistakes) {
    expect(await piBg(...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(words) });
  }
  expect(existsSync(join(home.state, "pi-bg"))).toBe(false);
});
