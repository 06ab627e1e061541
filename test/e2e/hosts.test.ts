import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  background,
  bash,
  ended,
  finish,
  gate,
  isLinux,
  logFolder,
  nothingLeft,
  open,
  running,
  runs,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { HOSTS } from "../support/hosts.ts";
import { until } from "../support/until.ts";

async function piOn(host: keyof typeof HOSTS, context, env = {}) {
  const home = await useHome({ env });
  HOSTS[host](home, context);
  return usePi({ home });
}
/** Runs its arguments in a process group of their own, and waits for them. */
const IN_OWN_GROUP = `python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:], start_new_session=True)'`;

describe.runIf(isLinux)("on other hosts", () => {
  test.for(["macos", "busybox", "a container with no ps"])(
    "%s: jobs, input, ports, limits, kills and a crash",
    async (host, context) => {
      const pi = await piOn(host, context, { PI_BG_BASH_LOG_LIMIT_BYTES: "20480" });
      const { home } = pi;
      const serve = `node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", "" + s.address().port))'`;
      const [plain, , , piped, , , typed, , listed] = await pi.run([
        bash("echo out; echo err >/dev/stderr"),
        bash('echo ready; read -r line; echo "got $line"', { stdin: "pipe", waitFor: "ready" }),
        ["bash_send", { id: "bg-1", input: "this<Enter>" }],
        ["bash_output", { id: "bg-1", wait: 30, fromLine: 1 }],
        bash('echo ready; read -r line; echo "got $line"', { stdin: "pty", waitFor: "ready" }),
        ["bash_send", { id: "bg-2", input: "that<Enter>" }],
        ["bash_output", { id: "bg-2", wait: 30, fromLine: 1 }],
        bash(serve, { server: true }),
        ["bash_tasks", {}],
      ]);
      expect(plain.text).toBe("out\nerr\n");
      expect([piped.text, typed.text]).toEqual([
        expect.stringContaining("got this"),
        expect.stringContaining("got that"),
      ]);
      expect(listed.data.tasks[2].ports).toEqual([Number(readFileSync(join(home.cwd, "port"), "utf8"))]);
      expect((await finish(pi, "echo built; exit 3")).notice).toMatch(/exited \(code 3\).*built/s);

      await pi.run([background(`${IN_OWN_GROUP} sleep 301; :`), background(`${IN_OWN_GROUP} sleep 302; :`)]);
      await running(home, "sleep 301", "sleep 302");
      expect((await pi.call("bash_kill", { id: "bg-5" })).data.state).toBe("killed");
      expect(runs(home, "sleep 301")).toBe(false);

      const folder = await logFolder(pi);
      expect((await finish(pi, "yes")).notice).toContain("log limit passed");
      const gzipped = join(folder, "bg-7.log.gz");
      await until(() => existsSync(gzipped), "the log to be gzipped");
      expect(gunzipSync(readFileSync(gzipped)).indexOf("__PI_BG_LIMIT__")).toBe(20480);

      await pi.run([bash(`${gate()}; yes`, { detach: true })]);
      await pi.stop("SIGKILL");
      await ended(home, "sleep 302");
      open(home);
      await nothingLeft(pi);
      expect(statSync(join(folder, "bg-8.log")).size).toBeLessThanOrEqual(20480);
      expect(readFileSync(join(folder, "bg-6.log"), "utf8")).toMatch(/^__PI_BG_GONE__:\w+\n$/);
    },
  );

  test("macos: a detached task's leftovers are found without their environment, and killed", async (context) => {
    const pi = await piOn("macos", context);
    const { notice } = await finish(pi, "sleep 301 >/dev/null 2>&1 & echo launched", { detach: true });
    expect(notice).toContain("left processes running");
    await pi.call("bash_kill", { id: "bg-1" });
    expect(runs(pi.home, "sleep 301")).toBe(false);
  });

  test("macos: the program after a cd gets its signals, though the shell would stay in between", async (context) => {
    const home = await useHome();
    HOSTS.macos(home, context);
    // With a trap set, today's bash also replaces itself with nothing but a command that stands alone.
    writeFileSync(join(home.root, "like-3.2"), `case $BASH_EXECUTION_STRING in cd\\ *) trap : EXIT ;; esac`);
    home.env.BASH_ENV = join(home.root, "like-3.2");
    writeFileSync(
      join(home.cwd, "serve.cjs"),
      `process.on("SIGHUP", () => require("fs").writeFileSync("reloaded", "")); console.log("up"); setInterval(() => {}, 1e6)`,
    );
    const pi = await usePi({ home });
    const [, , , listed, builtin] = await pi.run([
      bash(`cd '${home.cwd}' && node serve.cjs`, { waitFor: "up" }),
      ["bash_send", { id: "bg-1", signal: "HUP" }],
      bash(gate("reloaded")),
      ["bash_tasks", {}],
      bash("cd / && A=1 pwd # note"),
    ]);
    expect(listed.data.tasks[0].state).toBe("running");
    expect(builtin.text).toBe("/\n");
  });

  test("macos in a sandbox that refuses ps: timeouts, Esc, kills and a crash still end the group", async (context) => {
    const pi = await piOn("macos in a sandbox", context);
    const { home } = pi;
    const [plain, late, started, detached] = await pi.run([
      bash("echo hi"),
      bash("sleep 301; :", { timeout: 1 }),
      background("sleep 302; :"),
      bash("sleep 305", { detach: true }),
      background("sleep 303; :"),
    ]);
    expect([plain.text, late.text]).toEqual(["hi\n", expect.stringContaining("timed out")]);
    expect(detached).toMatchObject({ isError: true, text: expect.stringContaining("Operation not permitted") });
    expect((await pi.call("bash_kill", { id: started.data.task_id })).data.state).toBe("killed");
    const results = await pi.begin([bash("sleep 304; :")]);
    await running(home, "sleep 304");
    await pi.send({ type: "abort" });
    await results();
    await ended(home, "sleep 301", "sleep 302", "sleep 304", "sleep 305");
    await pi.stop("SIGKILL");
    await nothingLeft(pi);
  });
});
