import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { background, bash, debugLog, finish, startHeadless, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { type Home, PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

function rewriteSettings(home: Home, changes: object, format = (json: string) => json) {
  const path = join(home.agent, "settings.json");
  const settings = JSON.parse(readFileSync(path, "utf8").trim());
  writeFileSync(path, format(JSON.stringify({ ...settings, ...changes }, null, 2)));
}

test("each bad value warns once, naming its key, and the default applies", async () => {
  const backgroundBash = {
    promoteAfterSeconds: -1,
    killGraceSeconds: "soon",
    logLimitBytes: "100MB",
    defaultTimeoutSeconds: 1e12,
    maxTasks: 0,
    noticeLines: 1.5,
    noticeBytes: null,
    headlessWaitSeconds: [],
    shortcut: "hyper+nothing",
    promoteOnMessage: "yes",
    widgetRows: {},
    allowInput: "sometimes",
    MaxTasks: 1,
    colour: "red",
  };
  const env = { PI_BG_BASH_PROMOTE_MS: "soon", PI_BG_BASH_GRACE_MS: "-5", PI_BG_BASH_LOG_LIMIT_BYTES: "1k" };
  const pi = await usePi({ settings: { backgroundBash }, env });
  await pi.run([background("sleep 300")]);
  expect((await finish(pi, "seq 100")).notice).toContain("```\n81\n");
  const keys = Object.keys({ ...backgroundBash, ...env });
  expect(pi.notifications()).toEqual(keys.map((key) => expect.stringContaining(key)));
});

test("settings are read from a file with a BOM and CRLF, again at a reload, and a misspelt section warns", async () => {
  const home = await useHome({ env: { PI_BG_BASH_LOG_LIMIT_BYTES: "0" } });
  const backgroundBash = { noticeLines: 2, logLimitBytes: 10, shortcut: "Ctrl+Shift+B" };
  rewriteSettings(home, { backgroundBash }, (json) => `\uFEFF${json.replaceAll("\n", "\r\n")}\r\n`);
  const pi = await usePi({ home });
  expect((await finish(pi, "seq 100; sleep 0.6")).notice).toMatch(/exited \(code 0\).*\n```\n99\n100\n```/);
  expect(pi.notifications()).toEqual([]);

  rewriteSettings(home, { backgroundBash: { noticeBytes: 10 } });
  await pi.reload();
  expect((await finish(pi, "seq 100")).notice).toContain("```\n98\n99\n100\n```");

  rewriteSettings(home, { backgroundBash: "on", BackgroundBash: { noticeLines: 1 } });
  await pi.reload();
  expect((await finish(pi, "seq 100")).notice).toContain("```\n81\n");
  expect(pi.notifications()).toEqual([
    expect.stringContaining("BackgroundBash"),
    expect.stringMatching(/backgroundBash.*object/),
  ]);
});

test.for([true, false])("a project's settings count only if it is trusted (%s)", async (trusted) => {
  const home = await useHome({ settings: { backgroundBash: { noticeLines: 3 } } });
  mkdirSync(join(home.cwd, ".pi"));
  const settings = { shellCommandPrefix: "touch prefixed", backgroundBash: { noticeLines: 1 } };
  writeFileSync(join(home.cwd, ".pi/settings.json"), JSON.stringify(settings));
  const pi = await usePi({ home, args: [trusted ? "--approve" : "--no-approve"] });
  expect((await finish(pi, "seq 9")).notice).toContain(trusted ? "```\n9\n```" : "```\n7\n8\n9\n```");
  expect(existsSync(join(home.cwd, "prefixed"))).toBe(trusted);
});

test("in print mode a warning goes to stderr, apart from the answer", async () => {
  const home = await useHome({ settings: { backgroundBash: { maxTasks: "many" } } });
  expect(await startHeadless(home, [bash("true")]).done).toEqual({
    code: 0,
    stdout: "ok\n",
    stderr: expect.stringMatching(/^.*maxTasks.*\n$/),
  });
});

test("the debug log records a task's life, only while the variable is exactly 1", async () => {
  const home = await useHome({ env: { PI_BG_BASH_DEBUG: "true", PI_BG_BASH_PROMOTE_MS: "1000" } });
  const toggle = writeExtension(
    home,
    "toggle",
    'pi.registerCommand("debug-on", { handler: async () => { process.env.PI_BG_BASH_DEBUG = "1"; } });',
  );
  const pi = await usePi({ home, extensions: [PROJECT, toggle] });
  const path = join(home.state, "pi-bg/debug.log");
  await finish(pi, "true");
  expect(existsSync(path)).toBe(false);

  await pi.command("/debug-on");
  await finish(pi, "exit 3");
  await finish(pi, "sleep 300", { timeout: 0.2 });
  await pi.run([bash("true; sleep 301"), ["bash_kill", { id: "bg-4" }]]);
  const { sessionId: session } = await pi.state();
  await pi.stop();
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const log = debugLog(home);
  const about = (task: string) => log.filter((line) => line.task === task);
  const common = { session, pid: expect.any(Number), command: "exit 3", t: expect.stringMatching(/^\d{4}-/) };
  expect(about("bg-2")).toMatchObject([
    { ...common, event: "task-start" },
    { ...common, event: "task-exit", state: "exited", exitCode: 3 },
  ]);
  expect(
    about("bg-3")
      .map(({ event }) => event)
      .sort(),
  ).toEqual(["deadline", "kill", "kill-request", "task-exit", "task-start"]);
  expect(about("bg-4")).toContainEqual(
    expect.objectContaining({ event: "promote", by: "timer", elapsedMs: expect.any(Number) }),
  );
  expect(about("bg-4")).toContainEqual(
    expect.objectContaining({ event: "kill", reason: "killed by agent", outcome: "stopped" }),
  );
  expect(log.at(-1)).toMatchObject({ event: "session-end", session });
  expect(log.filter(({ event }) => event === "error")).toEqual([]);
});

test("a large debug log is rotated once, even when several Pis start together", async () => {
  const home = await useHome({ env: { PI_BG_BASH_DEBUG: "1" } });
  const root = join(home.state, "pi-bg");
  const archive = (n: number) => join(root, `debug.log.${n}.gz`);
  const large = '{"event":"old"}\n'.repeat(330_000);
  mkdirSync(root);
  writeFileSync(join(root, "debug.log"), large);
  for (const n of [1, 2, 3, 4, 5]) writeFileSync(archive(n), gzipSync(`generation ${n}`));
  const pis = await Promise.all([usePi({ home }), usePi({ home })]);
  await until(() => existsSync(archive(1)) && statSync(archive(1)).size > 100, "the rotation");
  await Promise.all(pis.map((pi) => pi.stop()));

  const [newest, ...older] = [1, 2, 3, 4, 5].map((n) => gunzipSync(readFileSync(archive(n))).toString());
  expect(newest === large).toBe(true);
  expect(older).toEqual([1, 2, 3, 4].map((n) => `generation ${n}`));
  expect(statSync(archive(1)).mode & 0o777).toBe(0o600);
  expect(readdirSync(root)).toHaveLength(6);
  expect(
    debugLog(home)
      .map(({ event }) => event)
      .filter((event) => event !== "session-end"),
  ).toEqual(["rotate"]);
});
