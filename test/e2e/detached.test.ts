import { spawn } from "node:child_process";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  bash,
  count,
  created,
  gate,
  logFolder,
  nothingLeft,
  open,
  running,
  runs,
  timesTold,
} from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { PI_BIN, PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

const detach = (command, more = {}) => bash(command, { detach: true, ...more });
const resume = (home) => usePi({ home, args: ["--continue"] });
const poolFolder = (home, poolId) => join(home.state, "pi-bg/_pool", poolId);
const allTold = (pi) => pi.notices().reduce((all, { text }) => `${all}\n${text}`, "");

describe("with Pi away", () => {
  test("a task outlives kill -9, and resuming gives one notice with the true code", async () => {
    const first = await usePi();
    const { home } = first;
    await first.run([detach(`${gate()}; echo soaked; exit 7`, { name: "soak" })]);
    await first.stop("SIGKILL");
    open(home);
    await nothingLeft(first);

    const second = await resume(home);
    expect((await second.notice(/bg-1 \(soak\) exited \(code 7\).*while Pi was away/)).text).toContain("soaked");
    await second.idle();
    await second.stop();
    const third = await resume(home);
    expect(await timesTold(third, "bg-1")).toBe(1);
    expect((await third.call("bash_output", { id: "soak" })).data).toMatchObject({ exit_code: 7, output: "soaked\n" });
  });

  test("it outlives /new and a quit, and resumes with its read position and watch", async () => {
    const first = await usePi();
    const { home } = first;
    await first.run([
      detach(`echo early; ${gate()}; echo ALERT; touch printed; ${gate("end")}; echo last`, { waitFor: "early" }),
      ["bash_watch", { id: "bg-1", text: "ALERT" }],
    ]);
    const { sessionFile } = await first.state();
    await first.send({ type: "new_session" });
    await first.stop();
    open(home);
    await created(home, "printed");

    const second = await usePi({ home, args: ["--session", sessionFile] });
    await second.notice(/printed 1 match for "ALERT" while Pi was away/);
    expect((await second.call("bash_output", { id: "bg-1" })).data).toMatchObject({ output: "ALERT\n" });
    await second.stop();

    const third = await usePi({ home, args: ["--session", sessionFile] });
    await third.call("bash_tasks");
    open(home, "end");
    expect((await third.notice(/exited \(code 0\)/)).text).not.toContain("away");
    expect(count(allTold(third), "printed 1 match")).toBe(1);
  });

  test("its deadline and log limit hold", async () => {
    const first = await usePi({ settings: { backgroundBash: { logLimitBytes: 100_000, killGraceSeconds: 0.2 } } });
    const { home } = first;
    await first.run([[detach("trap '' TERM; sleep 300", { timeout: 3 }), detach(`${gate()}; yes`)]]);
    const folder = await logFolder(first);
    await first.stop("SIGKILL");
    open(home);
    await nothingLeft(first);
    expect(statSync(join(folder, "bg-2.log")).size).toBeLessThan(101_000);

    const second = await resume(home);
    await second.notice(/bg-1 killed \(timed out\)/);
    await second.notice(/bg-2 killed \(log limit passed\).*while Pi was away/);
  });

  test("a quit or a switch spares a task whose start is still waiting, and Esc kills it", async () => {
    const pi = await usePi();
    const interruptions = [() => pi.send({ type: "abort" }), () => pi.send({ type: "new_session" }), () => pi.stop()];
    for (const [index, interrupt] of interruptions.entries()) {
      await pi.begin([detach(`sleep 30${index}`, { waitFor: "never" })]);
      await running(pi.home, `sleep 30${index}`);
      await interrupt();
      await until(() => !runs(pi.home, "sleep 300"), "Esc to kill the first");
    }
    const { pool } = (await (await usePi({ home: pi.home })).call("bash_tasks")).data;
    expect(pool.map(({ command, state }) => `${command} ${state}`)).toEqual([
      "sleep 302 running",
      "sleep 301 running",
      "sleep 300 killed",
    ]);
  });

  test("the limits also stop what it left running, and its exit code stands", async () => {
    const first = await usePi({ settings: { backgroundBash: { logLimitBytes: 100_000, killGraceSeconds: 0.2 } } });
    const { home } = first;
    await first.run([[detach("sleep 300 & exit 3", { timeout: 4 }), detach(`(${gate()}; sleep 1.5; yes) & exit 4`)]]);
    await first.notice(/bg-2 exited \(code 4\).*left processes running/);
    await first.stop();
    open(home);
    await nothingLeft(first);
    const { tasks } = (await (await resume(home)).call("bash_tasks")).data;
    expect(tasks.map(({ exit_code }) => exit_code)).toEqual([3, 4]);
  });

  test("a deadline that is not reached leaves nothing behind", async () => {
    const pi = await usePi();
    await pi.run([Array.from({ length: 20 }, () => detach("true", { timeout: 300 }))]);
    await until(() => count(allTold(pi), "exited (code 0)") === 20, "the notices");
    expect(allTold(pi)).not.toContain("left processes");
    await nothingLeft(pi);
  });

  test("a task whose pid has passed to a stranger reads as ended, and the stranger is never signalled", async () => {
    const first = await usePi();
    const { home } = first;
    const [{ data }] = await first.run([detach("sleep 300")]);
    await first.stop();
    const path = join(poolFolder(home, data.pool_id), "record.json");
    const record = JSON.parse(readFileSync(path, "utf8"));
    process.kill(-record.pid, "SIGKILL");
    const stranger = spawn("sleep", ["301"], { detached: true, stdio: "ignore" });
    onTestFinished(() => void stranger.kill());
    writeFileSync(path, JSON.stringify({ ...record, pid: stranger.pid }));

    const second = await resume(home);
    await second.notice(/bg-1 exit unknown/);
    expect((await second.call("bash_kill", { id: "bg-1" })).text).toContain("already finished");
    await second.stop();
    expect([stranger.exitCode, stranger.signalCode]).toEqual([null, null]);
  });
});

describe("the pool", () => {
  async function sharing(command, others = 1) {
    const owner = await usePi();
    const [{ data }] = await owner.run([detach(command, { name: "shared" })]);
    const guests = await Promise.all(Array.from({ length: others }, () => usePi({ home: owner.home })));
    return { owner, guests, home: owner.home, id: data.pool_id };
  }

  test("two Pis share a task, each with its own position, and each is told once", async () => {
    const { owner, guests, home, id } = await sharing(`echo one; ${gate()}; echo two; exit 2`);
    const [guest] = guests;
    const [listed, early, adopted, read] = await guest.run([
      ["bash_tasks", {}],
      ["bash_kill", { id }],
      ["bash_watch", { id }],
      ["bash_output", { id, waitFor: "one" }],
    ]);
    expect(listed.data).toMatchObject({ tasks: [], pool: [{ task_id: id, name: "shared", state: "running" }] });
    expect(early.text).toContain("adopt it with bash_watch");
    expect(adopted.text).toContain(`Adopted ${id} as bg-1 (shared)`);
    expect(read.data.output).toBe("one\n");

    open(home);
    await until(() => count(allTold(owner), "bg-1 (shared) exited") === 2, "both notices");
    for (const pi of [owner, guest]) expect(await timesTold(pi, "bg-1")).toBe(1);
    expect((await owner.call("bash_output", { id })).data).toMatchObject({ exit_code: 2, output: "one\ntwo\n" });
    expect((await guest.call("bash_output", { id })).data).toMatchObject({ exit_code: 2, output: "two\n" });
  });

  test("a Pi keeps its read position if another gzips the log before it has seen the end", async () => {
    const { owner, guests, home, id } = await sharing(`echo one; ${gate()}; echo two`);
    const [guest] = guests;
    await guest.run([
      ["bash_watch", { id }],
      ["bash_output", { id, waitFor: "one" }],
    ]);
    const log = join(await logFolder(owner), "bg-1.log");
    // This wait ends at its limit, by when the guest has looked at the log's size.
    await guest.call("bash_output", { id, wait: 1 });
    process.kill(guest.pid, "SIGSTOP");
    try {
      open(home);
      await owner.notice(/bg-1 \(shared\) exited/);
      await until(() => existsSync(`${log}.gz`) && !existsSync(log), "the gzip");
    } finally {
      process.kill(guest.pid, "SIGCONT");
    }
    await until(() => count(allTold(owner), "bg-1 (shared) exited") === 2, "both notices");
    const { text, data } = await guest.call("bash_output", { id });
    expect(text).not.toContain("truncated");
    expect(data.output).toBe("two\n");
  });

  test("when two Pis race to adopt and kill, all agree on who did it", async () => {
    const { owner, guests, home, id } = await sharing("sleep 300", 2);
    const script = [
      ["bash_watch", { id }],
      ["bash_kill", { id }],
    ];
    const kills = (await Promise.all(guests.map((guest) => guest.run(script)))).map(([, { data }]) => data.reason);
    expect(kills.toSorted()).toEqual(["killed by agent", "killed by another session"]);
    const { sessionId } = await guests[kills.indexOf("killed by agent")].state();
    await until(() => count(allTold(owner), sessionId) > 0, "the killer's name");
    await until(async () => (await timesTold(owner, "bg-1")) === 1, "the owner's notice");
    expect(runs(home, "sleep 300")).toBe(false);
  });

  test("a task whose killer died half-way is listed as running, and adopting it ends the kill", async () => {
    const { owner, guests, home, id } = await sharing(`trap 'touch asked' TERM; touch up; ${gate()}`);
    await created(home, "up");
    await owner.begin([["bash_kill", { id }]]);
    await created(home, "asked");
    await owner.stop("SIGKILL");
    const [listed] = await guests[0].run([
      ["bash_tasks", {}],
      ["bash_watch", { id }],
    ]);
    expect(listed.data.pool).toMatchObject([{ state: "running" }]);
    await guests[0].notice(/killed by another session.*, by agent in session/);
    await nothingLeft(guests[0]);
  });

  test("a second Pi on the same session leaves the first one's claim in place", async () => {
    const first = await usePi();
    await first.run([bash("sleep 300", { background: true })]);
    const owners = async () => readFileSync(join(await logFolder(first), "owner.pid"), "utf8");
    const second = await resume(first.home);
    expect(await owners()).toBe(`${second.pid}\n${first.pid}\n`);
    await second.stop();
    expect(await owners()).toBe(`${first.pid}\n`);
  });

  test("bash_tasks lists only those started in this folder", async () => {
    const { home } = await sharing("sleep 300", 0);
    const elsewhere = await usePi({ home: { ...home, cwd: home.temp } });
    expect((await elsewhere.call("bash_tasks")).data.pool).toEqual([]);
  });

  test("killing a nested Pi spares its detached task", async () => {
    const pi = await usePi();
    const script = JSON.stringify([detach("sleep 300"), bash("sleep 301")]);
    await pi.run([bash(`${PI_BIN} -e ${PROJECT} -p '${script}'`, { background: true })]);
    await running(pi.home, "sleep 300", "sleep 301");
    await pi.call("bash_kill", { id: "bg-1" });
    await until(() => !runs(pi.home, "sleep 301"), "the nested foreground command to end");
    expect(runs(pi.home, "sleep 300")).toBe(true);
  });
});

describe("records", () => {
  test("are private, and hold no environment", async () => {
    const pi = await usePi({ env: { API_TOKEN: "hush-hush" } });
    const [{ data }] = await pi.run([detach("sleep 300")]);
    const folder = poolFolder(pi.home, data.pool_id);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    for (const path of [join(folder, "record.json"), join(await logFolder(pi), "bg-1.detached.json")]) {
      expect(statSync(path).mode & 0o777).toBe(0o600);
      expect(readFileSync(path, "utf8")).not.toContain("hush-hush");
    }
  });

  test("a damaged or newer one is skipped and named, and one saved by an editor still opens", async () => {
    const first = await usePi();
    const { home } = first;
    const starts = await first.run([[detach("sleep 300"), detach("sleep 301"), detach("sleep 302")]]);
    await first.stop();
    const [damaged, newer, edited] = starts.map(({ data }) => join(poolFolder(home, data.pool_id), "record.json"));
    writeFileSync(damaged, '{"version": 1, "po');
    writeFileSync(newer, '{"version": 2}');
    writeFileSync(edited, `\ufeff${readFileSync(edited, "utf8").replaceAll("\n", "\r\n")}`);

    const second = await resume(home);
    const listed = await second.call("bash_tasks");
    expect(listed.data.tasks).toMatchObject([{ task_id: "bg-3", state: "running" }]);
    for (const text of [listed.text, second.notifications().join()]) {
      expect(text).toContain(`${damaged} is damaged`);
      expect(text).toContain(`${newer} is from a newer`);
    }
    await second.stop();
    expect([damaged, newer].map(existsSync)).toEqual([true, true]);
  });
});
