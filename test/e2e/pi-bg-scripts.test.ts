// What a script does with pi-bg: wait until things are ready, restart them, and follow them.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { background, bash, finish, gate, logFolder, open, runs } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { piBgIn } from "../support/pi-bg.ts";
import { useProject } from "../support/programs.ts";
import { until } from "../support/until.ts";

const listed = async (piBg, ...more) => JSON.parse((await piBg("ls", "--json", ...more)).stdout);

test("wait --ready goes by the files as the script has just left them, and says unknown if Pi does not answer", async () => {
  const home = await useProject({
    "tsconfig.json": '{ "compilerOptions": { "types": [], "lib": ["es5"], "noEmit": true } }',
    "a.ts": "export const a: number = 1;\n",
  });
  const pi = await usePi({ home });
  const piBg = piBgIn(home);
  await pi.run([bash("tsc --watch", { watcher: true, name: "types" })]);
  writeFileSync(join(home.cwd, "a.ts"), "export const a: string = 1;\n");
  expect(await piBg("wait", "--ready", "types")).toMatchObject({ code: 1, stderr: "bg-1 (types) failed its round\n" });
  expect(await listed(piBg)).toMatchObject([{ round: { verdict: "failed", fresh: true } }]);
  writeFileSync(join(home.cwd, "a.ts"), "export const a: number = 2;\n");
  expect(await piBg("wait", "--ready", "types")).toEqual({ code: 0, stdout: "", stderr: "" });

  process.kill(pi.pid, "SIGSTOP");
  const [unanswered, tasks] = await Promise.all([piBg("wait", "--ready", "types"), listed(piBg)]);
  process.kill(pi.pid, "SIGCONT");
  expect(unanswered).toMatchObject({ code: 125, stderr: expect.stringContaining("unknown") });
  expect(tasks).toMatchObject([{ round: { verdict: "passed", fresh: false } }]);
  expect(readdirSync(join(home.state, "pi-bg/_kills"))).toEqual([]);
});

test("wait --ready waits for a server and a job, --timeout bounds it, and ls shows a lost port", async () => {
  const pi = await usePi();
  const piBg = piBgIn(pi.home);
  const serve = `const server = require("net").createServer().listen(0, "127.0.0.1");
setInterval(() => require("fs").existsSync("close") && server.close(() => {}), 50)`;
  await pi.run([
    background(gate(), { name: "seed" }),
    background(`node -e '${serve}'`, { name: "api", server: true, after: ["seed"] }),
  ]);
  const waiting = piBg("wait", "--ready", "api", "seed");
  expect((await piBg("wait", "--ready", "--timeout", "0.5", "api")).code).toBe(124);
  open(pi.home);
  expect(await waiting).toEqual({ code: 0, stdout: "", stderr: "" });
  open(pi.home, "close");
  await until(async () => (await piBg("ls")).stdout.includes("running, not listening"), "the lost port");
  expect((await piBg("wait", "--ready", "api")).code).toBe(1);
  const [api, seed] = await listed(piBg, "--all");
  expect(api).toMatchObject({ ready: false, standing: "not listening" });
  expect(Date.parse(seed.ended_at)).toSatisfy(
    (at) => at > Date.parse(seed.started_at) && at <= Date.parse(api.started_at),
  );
  await pi.stop();
  expect(readdirSync(join(pi.home.state, "pi-bg"), { recursive: true }).join()).not.toContain("standing");
});

test("logs -f follows several tasks, on through a restart, and a finished task can be restarted too", async () => {
  const pi = await usePi();
  const piBg = piBgIn(pi.home);
  const counted = (name) => `echo >>${name}; echo run $(grep -c '' ${name})`;
  await pi.run(["web", "db"].map((name) => bash(`${counted(name)}; sleep 601`, { name, waitFor: "run" })));
  const following = piBg("logs", "-f", "web", "db");
  await until(() => following.printed.stdout.split("\n").length > 2, "both logs");
  expect((await piBg("restart", "web")).stdout).toBe("Restarted bg-1 (web) as bg-3.\n");
  await until(() => following.printed.stdout.includes("run 2"), "the new task's log");
  expect((await piBg("kill", "web", "db")).code).toBe(0);
  const { stdout, stderr } = await following;
  expect(stdout.split("\n").sort()).toEqual(["", "db  | run 1", "web | run 1", "web | run 2"]);
  for (const part of ["bg-1 (web) was restarted as bg-3", "bg-3 (web): killed"]) expect(stderr).toContain(part);
  expect((await piBg("restart", "db")).stdout).toBe("Restarted bg-2 (db) as bg-4.\n");
});

test("a name stops only a task of this checkout, and a finished task of an open session is found without reading closed ones", async () => {
  const home = await useHome();
  const [inside, worktree] = [join(home.cwd, "src"), join(home.cwd, "other")];
  for (const folder of [inside, worktree]) mkdirSync(folder);
  writeFileSync(join(worktree, ".git"), "gitdir: elsewhere\n");
  const pi = await usePi({ home });
  await finish(pi, "echo built", { name: "build" });
  await pi.run([background("sleep 601", { name: "api" }), background("sleep 602", { name: "db" })]);
  const elsewhere = piBgIn(home, { cwd: worktree });
  const refused = await elsewhere("kill", "api");
  expect([refused.code, runs(home, "sleep 601")]).toEqual([2, true]);
  expect((await elsewhere(...refused.stderr.trim().split(" ").slice(-2))).stdout).toContain("(api) stopped");
  expect((await piBgIn(home, { cwd: inside })("kill", "db")).stdout).toContain("(db) stopped");

  // Whoever opens this journal waits for ever.
  const closed = join(await logFolder(pi), "../closed");
  mkdirSync(closed);
  execFileSync("mkfifo", [join(closed, "journal.jsonl")]);
  expect((await piBgIn(home)("logs", "build")).stdout).toBe("built\n");
  expect((await piBgIn(home)("--version")).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test("ls counts a crash loop's restarts, and wait --ready takes none of its runs for ready", async () => {
  const pi = await usePi();
  const piBg = piBgIn(pi.home);
  await pi.run([bash(`echo up; ${gate("crash")}; rm crash; exit 3`, { name: "api", respawn: true, waitFor: "up" })]);
  expect((await piBg("wait", "--ready", "api")).code).toBe(0);
  open(pi.home, "crash");
  await until(async () => (await listed(piBg))[0].restarts === 1, "the restart");
  expect((await piBg("ls")).stdout).toContain("running, 1 restart");
  expect((await piBg("wait", "--ready", "--timeout", "3", "api")).code).toBe(124);
  expect((await piBg("wait", "--ready", "api")).code).toBe(0);
});
