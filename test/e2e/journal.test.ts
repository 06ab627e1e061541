// What a session knows of earlier ones: resuming, /tree, remembered services, and detached tasks in its folder.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  background,
  bash,
  body,
  created,
  finish,
  gate,
  logFolder,
  noticesIn,
  open,
  preload,
  running,
  runs,
  startHeadless,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { piBgIn } from "../support/pi-bg.ts";
import { until } from "../support/until.ts";

const resume = (home) => usePi({ home, args: ["--continue"] });
const service = (name: string, more = {}) => bash(`echo ${name} up; sleep 600`, { name, waitFor: "up", ...more });
const lastLines = (pi) => noticesIn(pi.home.model.requests.at(-1)).map((text) => text.split("\n\n").slice(1));

test("a resumed session lists earlier tasks, reads their logs, and hears once, in one line, what was stopped", async () => {
  const first = await usePi({ env: { API_TOKEN: "not-for-the-journal" } });
  const { home } = first;
  await finish(first, "echo built; exit 3");
  await first.run([service("db"), service("web"), bash("echo plain-foreground")]);
  const journal = join(await logFolder(first), "journal.jsonl");
  await first.stop();
  expect(statSync(journal).mode & 0o777).toBe(0o600);
  expect(readFileSync(journal, "utf8")).not.toMatch(/not-for-the-journal|plain-foreground/);
  appendFileSync(journal, '{"version":1,"type":"sta');

  const requests = home.model.requests.length;
  const second = await resume(home);
  expect(home.model.requests).toHaveLength(requests);
  const [{ data }, log, again] = await second.run([
    ["bash_tasks", {}],
    ["bash_output", { id: "db" }],
    ["bash_kill", { id: "web", restart: true }],
  ]);
  const line = "From before this session was opened: bg-2 (db), bg-3 (web) killed (session ended)";
  expect(noticesIn(home.model.requests[requests]).at(-1).split("\n").slice(1)).toEqual(["", line]);
  expect(data.tasks).toMatchObject([
    { task_id: "bg-1", state: "exited", exit_code: 3 },
    { task_id: "bg-2", name: "db", state: "killed", reason: "session ended" },
    { task_id: "bg-3", name: "web" },
  ]);
  expect(body(log)).toBe("db up");
  expect(again.data).toMatchObject({ task_id: "bg-4", name: "web", state: "running" });

  await second.stop("SIGKILL");
  const third = await resume(home);
  expect((await third.call("bash_tasks")).data.tasks).toHaveLength(4);
  expect(lastLines(third).slice(1)).toEqual([
    [line],
    ["From before this session was opened: bg-4 (web) killed (session ended)"],
  ]);
});

test("a print run that is continued hears what the last one stopped, and a second Pi leaves the first's tasks alone", async () => {
  const home = await useHome();
  await startHeadless(home, [service("web")]).done;
  expect((await startHeadless(home, [], ["--continue", "-p"]).done).code).toBe(0);
  expect(noticesIn(home.model.requests.at(-1)).join()).toContain("bg-1 (web) killed (session ended)");

  const [first, second] = [await resume(home), await resume(home)];
  await first.run([service("api")]);
  expect((await second.call("bash_tasks")).data.tasks.map(({ name }) => name)).toEqual(["web"]);
});

test("after /tree the model is reminded of what runs", async () => {
  const pi = await usePi();
  await pi.run([]);
  const { leafId } = (await pi.send({ type: "get_entries" })).data;
  await pi.run([service("web")]);
  await pi.command(`/do-tree ${leafId}`);
  await pi.run([]);
  expect(lastLines(pi)).toEqual([[expect.stringMatching(/^bg-1 \(web\) is still running/)]]);
});

test("bash_tasks lists the newest service of each name, for its folder only, and for 30 days", async () => {
  const first = await usePi();
  const { home } = first;
  mkdirSync(join(home.cwd, "api"));
  await first.run([
    service("db", { timeout: 5000 }),
    ["bash_kill", { id: "db" }],
    service("DB"),
    service("api", { cwd: "api", after: ["bg-2"] }),
    bash("echo up; sleep 600", { waitFor: "up" }),
    background("sleep 600", { name: "job" }),
  ]);
  expect((await first.call("bash_tasks")).text).not.toContain("Remembered");
  await first.stop();

  const next = await usePi({ home });
  const services = [
    { name: "DB", command: "echo DB up; sleep 600", waitFor: "up" },
    { name: "api", command: "echo api up; sleep 600", cwd: "api", waitFor: "up", after: ["DB"] },
  ];
  const listed = await next.call("bash_tasks");
  expect(listed.data.services).toEqual(services);
  expect(
    listed.text
      .split("\n")
      .slice(3)
      .map((line) => JSON.parse(line)),
  ).toEqual(services);
  const elsewhere = await usePi({ home: { ...home, cwd: join(home.cwd, "api") } });
  expect((await elsewhere.call("bash_tasks")).data.services).toEqual([]);

  const folder = join(home.state, "pi-bg/_services");
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const memory = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ ...memory, at: Date.now() - (memory.name === "DB" ? 31 : 29) * 86_400_000 }));
  }
  expect((await next.call("bash_tasks")).data.services).toEqual([services[1]]);
});

test("a new session hears once of the detached tasks that run in its folder, and their names adopt them", async () => {
  const first = await usePi();
  const { home } = first;
  mkdirSync(join(home.cwd, "sub"));
  const [soak, , db] = await first.run([
    bash(`echo soaking; ${gate()}`, { name: "soak", detach: true, waitFor: "soaking" }),
    bash("true", { name: "over", detach: true }),
    bash("sleep 601", { name: "db", detach: true, cwd: "sub" }),
  ]);
  await running(home, "sleep 601");
  await first.stop();

  const elsewhere = await usePi({ home: { ...home, cwd: join(home.cwd, "sub") } });
  expect((await elsewhere.call("bash_kill", { id: "db" })).text).toContain("Unknown task id");
  expect(lastLines(elsewhere)).toEqual([]);

  const next = await usePi({ home });
  await next.run([]);
  await next.reload();
  const [read, killed] = await next.run([
    ["bash_output", { id: "SOAK" }],
    ["bash_kill", { id: "db" }],
  ]);
  const named = `${soak.data.pool_id} \\(soak\\): echo soaking.*; ${db.data.pool_id} \\(db\\): sleep 601`;
  expect(lastLines(next)).toEqual([[expect.stringMatching(new RegExp(`^Other sessions' detached .*: ${named}$`))]]);
  expect(read.data).toMatchObject({ task_id: "bg-1", pool_id: soak.data.pool_id, output: "soaking\n" });
  expect(killed.data).toMatchObject({ task_id: "bg-2", state: "killed" });
  expect(runs(home, "sleep 601")).toBe(false);
  open(home);
  await next.notice(/bg-1 \(soak\) exited \(code 0\)/);
});

test('with onSessionSwitch "keep", services go through /new, /fork and /resume, and die with Pi', async () => {
  const pi = await usePi({ settings: { backgroundBash: { onSessionSwitch: "keep" } } });
  const { home } = pi;
  await pi.run([
    background("sleep 602"),
    bash(`echo up; ${gate()}; echo ALERT; touch alerted; sleep 603`, { name: "web", waitFor: "up" }),
    ["bash_watch", { id: "web", text: "ALERT" }],
  ]);
  const first = await pi.state();
  await pi.send({ type: "new_session" });
  expect(runs(home, "sleep 602")).toBe(false);
  const [{ data }, job] = await pi.run([["bash_tasks", {}], background("sleep 604")]);
  expect(lastLines(pi)).toEqual([[expect.stringMatching(/^Kept running .*: bg-2 \(web\): echo up/)]]);
  expect(data.tasks).toMatchObject([{ task_id: "bg-2", name: "web", state: "running" }]);
  expect(job.data.task_id).toBe("bg-3");
  open(home);
  await pi.notice(/bg-2 \(web\) printed 1 match for "ALERT"/);

  await pi.run([]);
  const { messages } = (await pi.send({ type: "get_fork_messages" })).data;
  await pi.send({ type: "fork", entryId: messages.at(-1).entryId });
  await pi.run([]);
  expect(lastLines(pi).at(-1)).toEqual([expect.stringMatching(/^Kept running/)]);

  await pi.send({ type: "switch_session", sessionPath: first.sessionFile });
  expect((await pi.call("bash_tasks")).data.tasks).toMatchObject([
    { task_id: "bg-1", reason: "session ended" },
    { task_id: "bg-2", name: "web", state: "running" },
  ]);
  expect(body(await pi.call("bash_output", { id: "web" }))).toBe("up\nALERT");
  await running(home, "sleep 603");
  await pi.stop();
  expect(runs(home, "sleep 603")).toBe(false);
  const root = join(home.state, "pi-bg");
  await until(
    () => readdirSync(root).every((name) => !existsSync(join(root, name, "owner.pid"))),
    "no claim to be left",
  );
});

test('outside the terminal UI "ask" stops services, and a fork hears that', async () => {
  const pi = await usePi();
  await pi.run([service("web")]);
  await pi.run([]);
  const { messages } = (await pi.send({ type: "get_fork_messages" })).data;
  await pi.send({ type: "fork", entryId: messages.at(-1).entryId });
  expect(runs(pi.home, "sleep 600")).toBe(false);
  await pi.run([]);
  expect(lastLines(pi)).toEqual([["From before this session was opened: bg-1 (web) killed (session ended)"]]);
});

test("a kept watcher still gives verdicts, and pi-bg sees and kills what was kept", async () => {
  const pi = await usePi({ settings: { backgroundBash: { onSessionSwitch: "keep" } } });
  const round = (errors: string) =>
    `echo 'Starting compilation in watch mode...'; echo 'Found ${errors}. Watching for file changes.'`;
  await pi.run([
    bash(`${round("0 errors")}; ${gate()}; ${round("2 errors")}; sleep 600`, { name: "tsc", watcher: true }),
    service("web"),
  ]);
  await pi.send({ type: "new_session" });
  open(pi.home);
  const verdict = async () => (await pi.call("bash_tasks")).data.tasks[0].round?.verdict === "failed";
  await until(verdict, "the second round's verdict");
  const piBg = piBgIn(pi.home);
  const { sessionId } = await pi.state();
  expect(JSON.parse((await piBg("ls", "--all", "--json")).stdout)).toMatchObject([
    { name: "tsc", session_id: sessionId },
    { name: "web", session_id: sessionId },
  ]);
  expect((await piBg("kill", "web")).code).toBe(0);
  await pi.notice(/bg-2 \(web\) killed \(killed by user\)/);
});

test("what a full disk kept out of the journal is written once there is room", async () => {
  const home = await useHome();
  preload(
    home,
    `const { appendFileSync } = fs;
fs.appendFileSync = (path, ...rest) => {
  if (!String(path).endsWith("journal.jsonl") || fs.existsSync("room")) return appendFileSync(path, ...rest);
  fs.writeFileSync("refused", "");
  throw Object.assign(new Error("no space left"), { code: "ENOSPC" });
};`,
  );
  const pi = await usePi({ home });
  await finish(pi, "exit 3");
  await pi.run([service("web")]);
  await created(home, "refused");
  open(home, "room");
  const piBg = piBgIn(home);
  const listed = async () => JSON.parse((await piBg("ls", "--all", "--json")).stdout);
  await until(async () => (await listed()).length === 2, "both tasks in pi-bg's list");
  expect(await listed()).toContainEqual(expect.objectContaining({ state: "exited", exit_code: 3 }));
  expect((await piBg("kill", "web")).code).toBe(0);
  await pi.notice(/bg-2 \(web\) killed \(killed by user\)/);
});
