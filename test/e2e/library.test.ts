import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { MIN_ROLL_SECONDS, ROLLED_SUFFIX } from "../../src/streams/log/rolled.ts";
import { background, gate, logFolder, numbers, open } from "../support/core-helpers.ts";
import { examplesIn } from "../support/docs.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS } from "../support/pi.ts";
import { until } from "../support/until.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "pi-bg-")));
const user = join(root, "user");
const run = (file: string, ...args: string[]) => promisify(execFile)(file, args, { cwd: user, timeout: 60_000 });

function inUser(name: string, content: string) {
  writeFileSync(join(user, name), content);
  return join(user, name);
}

// A project that has the packed library, and nothing of Pi.
beforeAll(() => {
  const source = join(root, "source");
  for (const name of [
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    "tsconfig.build.json",
    "src",
    "scripts",
    "examples",
  ]) {
    cpSync(join(PROJECT, name), join(source, name), { recursive: true });
  }
  symlinkSync(join(PROJECT, "node_modules"), join(source, "node_modules"));
  const tarball = execFileSync("npm", ["pack", "--silent"], { cwd: source, encoding: "utf8" }).trim();
  mkdirSync(user);
  inUser("package.json", '{ "type": "module" }');
  execFileSync("npm", ["install", "--prefer-offline", "--no-audit", "--silent", join(source, tarball)], { cwd: user });
  cpSync(join(user, "node_modules/pi-bg-streams/examples"), user, { recursive: true });
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

test("the exports are the documented ones", async () => {
  const { stdout } = await run("node", "-e", 'console.log(Object.keys(await import("pi-bg-streams/streams")).join())');
  const names = stdout.trim().split(",");
  expect(names).toEqual([
    "LogLimitError",
    "bursts",
    "digest",
    "followTasks",
    "limitSize",
    "lines",
    "records",
    "rounds",
    "sanitize",
    "stripMarkers",
    "tailFile",
    "tailFiles",
    "waitFor",
  ]);
  for (const name of names) expect(readFileSync(join(PROJECT, "docs/streams.md"), "utf8")).toContain(`\`${name}`);
});

test("the plain script stays alive while it follows, and exits by itself afterwards", async () => {
  const log = inUser("plain.log", "\x1b[32mone\x1b[0m\r\n");
  const child = spawn("node", ["follow.mjs", log, "STOP"], { cwd: user });
  onTestFinished(() => void child.kill());
  let printed = "";
  child.stdout.on("data", (data) => {
    printed += data;
  });
  await until(() => printed, "the first line");
  appendFileSync(log, "STOP\n");
  expect(await once(child, "close")).toEqual([0, null]);
  expect(printed).toBe("0\tone\n14\tSTOP\n");
  await expect(run("node", "follow.mjs", user)).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("a folder"),
  });
});

test("with keepAlive off, a subscription does not hold the script", async () => {
  const script = `import { tailFile } from "pi-bg-streams/streams";
    tailFile("package.json", { keepAlive: false }).subscribe(() => setTimeout(() => console.log("done"), 300));`;
  expect((await run("node", inUser("quiet.mjs", script))).stdout).toBe("done\n");
});

test("the declarations compile under nodenext, and reject a misuse", async () => {
  inUser(
    "tsconfig.json",
    JSON.stringify({
      compilerOptions: { module: "nodenext", strict: true, noEmit: true, types: [] },
      files: ["typed.ts"],
    }),
  );
  const good = `import { digest, type Line, lines, sanitize, tailFile, type TaskAnnouncement, type TaskRequests, waitFor } from "pi-bg-streams/streams";
    tailFile("a").pipe(sanitize(), lines(), waitFor("x")).subscribe((line: Line) => line.end.toFixed());
    export const why = ({ logPath }: TaskAnnouncement) => tailFile(logPath).pipe(sanitize(), digest()); export const start: TaskRequests["bg:start"] = { args: { command: "ls" }, reply: ({ task }) => task?.round?.fresh };`;
  const tsc = join(PROJECT, "node_modules/.bin/tsc");
  inUser("typed.ts", good);
  expect((await run(tsc)).stdout).toBe("");
  inUser("typed.ts", `${good}\ntailFile("a").pipe(lines());`);
  await expect(run(tsc)).rejects.toMatchObject({ stdout: expect.stringContaining("typed.ts(4,") });
});

test("the example extension wakes the model once for a burst of errors", async () => {
  const pi = await usePi({ extensions: [join(user, "watch-log.ts")] });
  const log = join(pi.home.cwd, "my app.log");
  writeFileSync(log, "ERROR: old\n");
  await pi.command("/watch-log my app.log");
  appendFileSync(log, "fine\n\x1b[31mERROR: one\x1b[0m\r\nfatal: two\n");
  expect((await pi.notice(/error line/)).text).toMatch(
    /2 error line\(s\) in .*my app.log:\n> ERROR: one\n> fatal: two$/,
  );
  await pi.command("/watch-log .");
  await until(() => pi.notifications().some((text) => text.includes("it is a folder")), "the error");
});

test("the scripts in the streams manual print what it says", async () => {
  inUser("build.log", "\x1b[32mcompiling\x1b[0m\r\n10%\r100%\nerror: no such file\n");
  const scripts = examplesIn("docs/streams.md", "js");
  expect(scripts.length).toBeGreaterThan(1);
  for (const { code, output } of scripts) expect((await run("node", inUser("doc.mjs", code))).stdout).toBe(output);
});

test("another extension follows a task's log and hears bg:task, as the manual shows", async () => {
  const [{ code }] = examplesIn("docs/extensions.md", "ts");
  const recorder = `export default (pi) => pi.events.on("bg:task", (task) => console.error(JSON.stringify(structuredClone(task))));`;
  const pi = await usePi({ extensions: [PROJECT, inUser("follower.ts", code), inUser("recorder.ts", recorder)] });
  await pi.run([
    [
      "bash",
      { command: "echo one; until [ -e go ]; do sleep 0.02; done; printf two; exit 3", background: true, name: "job" },
    ],
    ["bash_watch", { id: "job", text: "one" }],
  ]);
  await pi.notice(/1 match/);
  writeFileSync(join(pi.home.cwd, "go"), "");
  await until(() => pi.stderr().includes("bg-1: two\n"), "the last line");
  const printed = pi.stderr().trim().split("\n");
  expect(printed.filter((line) => line.startsWith("bg-1"))).toEqual(["bg-1: one", "bg-1: two"]);
  const task = {
    taskId: "bg-1",
    name: "job",
    logPath: expect.stringMatching(/bg-1\.log$/),
    nonce: expect.stringMatching(/^\w{16}$/),
  };
  expect(printed.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line))).toMatchObject([
    { ...task, type: "started", state: "running" },
    { ...task, type: "matched", lines: ["one"], matches: 1 },
    { ...task, type: "ended", state: "exited", exitCode: 3 },
  ]);
});

test.each(["before", "after"])(
  "two followers, loaded %s us, each get every line once through gzip, /reload and /new",
  async (order) => {
    const [{ code }] = examplesIn("docs/extensions.md", "ts");
    const followers = ["A", "B"].map((name) => inUser(`${name}.ts`, code.replace("error(`", `error(\`${name} `)));
    const home = await useHome({ settings: { backgroundBash: { onSessionSwitch: "keep" } } });
    const extensions = order === "before" ? [...followers, PROJECT] : [PROJECT, ...followers];
    const pi = await usePi({ home, extensions: [...extensions, CONTROLS] });
    const heard = (name: string) =>
      [...pi.stderr().matchAll(RegExp(`^${name} bg-\\d: (.*)`, "gm"))].map(([, text]) => text);
    const hears = (text: string) => until(() => heard("A").includes(text) && heard("B").includes(text), text);
    await pi.run([background("printf job")]);
    const gzipped = join(await logFolder(pi), "bg-1.log.gz");
    await until(() => existsSync(gzipped), "the gzip");
    const script = `printf 'one\\ntw'; ${gate("a")}; printf 'o\\nthr'; ${gate("b")}; echo ee; ${gate("c")}; printf four`;
    await pi.run([["bash", { command: script, waitFor: "one" }]]);
    await hears("one");
    await pi.reload();
    open(home, "a");
    await hears("two");
    await pi.send({ type: "new_session" });
    open(home, "b");
    await hears("three");
    await pi.reload();
    open(home, "c");
    await hears("four");
    await pi.stop();
    for (const name of "AB") expect(heard(name)).toEqual(["job", "one", "two", "three", "four"]);
  },
);

test("the example tells the person each time a watcher goes red", async () => {
  const pi = await usePi({ extensions: [PROJECT, join(user, "red-watcher.ts")] });
  const round = (errors: number) =>
    `echo 'File change detected. Starting incremental compilation...'; echo 'Found ${errors} errors. Watching for file changes.'`;
  const reds = () => pi.notifications().filter((text) => text.includes("is red"));
  const script = [round(0), gate("../a"), round(2), gate("../b"), round(0), gate("../c"), round(3), "sleep 300"];
  await pi.run([["bash", { command: script.join("; "), name: "tsc", watcher: true }]]);
  expect(reds()).toEqual([]);
  open(pi.home, "../a");
  await until(() => reds().length === 1, "the first alert");
  open(pi.home, "../b");
  await until(async () => (await pi.call("bash_output", { id: "tsc" })).data.round.number === 3, "the pass");
  open(pi.home, "../c");
  await until(() => reds().length === 2, "the second alert");
  expect(reds()).toEqual([2, 3].map((count) => `tsc is red. Found ${count} errors. Watching for file changes.`));
});

test("a follower reads through a log's roll, and hears nothing of an earlier run's tasks", async () => {
  const [{ code }] = examplesIn("docs/extensions.md", "ts");
  const extensions = [inUser("follower.ts", code), PROJECT, CONTROLS];
  const home = await useHome({ settings: { backgroundBash: { logLimitBytes: 1_000_000 } } });
  const pi = await usePi({ home, extensions });
  const batches = [1, 2, 3, 4, 5, 6];
  const script = batches.map((batch) => `seq -f '${batch}-%0300g' 1000; ${gate(`go${batch}`)}`).join("; ");
  // A log that fills sooner than this is a runaway, and does not roll.
  await pi.run([["bash", { command: `echo up; sleep ${MIN_ROLL_SECONDS + 1}; ${script}`, waitFor: "up" }]]);
  const heard = () => [...pi.stderr().matchAll(/^bg-1: (\d)-(\d+)\n/gm)].map(([, batch, row]) => `${batch}-${+row}`);
  for (const batch of batches) {
    await until(() => heard().length >= batch * 1000, `batch ${batch}`);
    if (batch === 4) await pi.reload();
    if (batch < 6) open(home, `go${batch}`);
  }
  expect(heard()).toEqual(batches.flatMap((batch) => numbers(1, 1000).map((row) => `${batch}-${row}`)));
  expect(readdirSync(await logFolder(pi))).toContain(`bg-1.log${ROLLED_SUFFIX}`);
  await pi.stop();

  const resumed = await usePi({ home, extensions, args: ["--continue"] });
  await resumed.run([background("echo new")]);
  await until(() => resumed.stderr().includes("new\n"), "the new task's line");
  expect(resumed.stderr()).toBe("bg-2: new\n");
});

test("the example alerts on errors in logs/*.log, in a folder that appears later", async () => {
  const pi = await usePi({ extensions: [PROJECT, join(user, "log-alerts.ts")] });
  const logs = join(pi.home.cwd, "logs");
  await pi.command("/bg help");
  mkdirSync(logs);
  writeFileSync(join(logs, "api.log"), '{"level":30,"msg":"no error here"}\n{"level":60,"msg":"db is gone"}\n');
  writeFileSync(join(logs, "job.log"), "fine\nTypeError: boom\n    at run (job.js:1:1)\n");
  writeFileSync(join(logs, "notes.txt"), "ERROR: not a log\n");
  const alerts = () => pi.notifications().filter((text) => /^\w+\.\w+: /.test(text));
  await until(() => alerts().length >= 2, "both alerts");
  expect(alerts().sort()).toEqual(["api.log: db is gone", "job.log: TypeError: boom\n    at run (job.js:1:1)"]);
  await until(
    async () => {
      await pi.command("/bg log job.log");
      return /^file-\d \(job.log\): file\nfine\n/.test(pi.notifications().at(-1));
    },
    () => `the file in /bg: ${[...new Set(pi.notifications())].slice(1)}`,
  );
  for (const name of ["log-alerts.ts", "red-watcher.ts"])
    expect(readFileSync(join(user, name), "utf8").split("\n").length).toBeLessThan(40);
});
