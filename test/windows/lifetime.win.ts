import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pidExists } from "../../src/process/pid.ts";
import { rolledParts } from "../../src/streams/log/rolled.ts";
import { background, bash, open, preload, writeExtension } from "../support/core-helpers.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";
import { counted, family, node, plain, scripts, useHome } from "./support/windows.ts";

test("when Pi dies its tasks go, and detached ones keep their code and their limits", async (t) => {
  const { home, start } = await useHome(t, { settings: { backgroundBash: { logLimitBytes: 100_000 } } });
  const first = await start();
  const detached = (command: string, name: string, more = {}) => bash(command, { detach: true, name, ...more });
  // A log rolls only if it took 10 s to fill.
  const chatter = `await sleep(10_500); await gate("go");
for (let n = 1; n <= 1500; n++) console.log("line " + n + " " + ".".repeat(90));
stay()`;
  const started = await first.run([
    [
      background(family(home, "attached")),
      detached(node(home, "job", 'await gate("go"); console.log("job done"); process.exitCode = 5'), "job"),
      detached(node(home, "flood", 'await gate("go"); console.log("x".repeat(1_000_000)); stay()'), "flood"),
      detached(family(home, "service", chatter), "service"),
    ],
  ]);
  await Promise.all([counted(home, "attached", 2), counted(home, "service", 2)]);
  const [late] = await first.run([detached(node(home, "late", "stay()"), "late", { timeout: 5 })]);
  await first.stop("SIGKILL");
  await counted(home, "attached", 0);

  open(home);
  const [, job, flood, service] = started;
  const fileOf = ({ data }, name: string) => join(home.state, "pi-bg/_pool", data.pool_id, name);
  const recordOf = (task) => JSON.parse(readFileSync(fileOf(task, "record.json"), "utf8"));
  await until(
    () => [job, flood, late].every((task) => !pidExists(recordOf(task).pid)),
    "the supervisors to end",
    60_000,
  );
  assert.equal(readFileSync(fileOf(job, "code"), "utf8"), "5\n");
  assert.equal(readFileSync(fileOf(late, "reason"), "utf8"), "timed out\n");
  const { sessionId } = recordOf(service);
  assert.equal(readFileSync(fileOf(flood, "reason"), "utf8"), "log limit passed\n");
  await Promise.all([counted(home, "flood", 0), counted(home, "late", 0)]);
  const serviceLog = join(home.state, "pi-bg", sessionId, `${recordOf(service).taskId}.log`);
  await until(() => rolledParts(serviceLog).length === 1, "the service's log to roll");
  await until(() => readFileSync(serviceLog, "utf8").includes("line 1500 "), "the service's last line");
  assert.equal(scripts(home, "service").length, 2);

  const second = await start({ args: ["--continue"] });
  assert.ok(pidExists(recordOf(service).pid), "the service's supervisor lives");
  const [list, output, rolled, kill] = await second.run([
    ["bash_tasks", {}],
    ["bash_output", { id: "job", fromLine: 1 }],
    ["bash_output", { id: "service", filter: "^line (1|1500) " }],
    ["bash_kill", { id: "service" }],
  ]);
  assert.deepEqual(
    Object.fromEntries(
      list.data.tasks
        .filter((task) => task.name)
        .map((task) => [task.name, task.reason ?? task.exit_code ?? task.state]),
    ),
    {
      job: 5,
      flood: "log limit passed",
      service: "running",
      late: "timed out",
    },
  );
  assert.match(output.text, /^job done$/m);
  assert.match(rolled.text, /line 1 .*line 1500 /s);
  assert.deepEqual([kill.isError, kill.data.reason], [false, "killed by agent"]);
  await counted(home, "service", 0);
  await until(() => !pidExists(recordOf(service).pid), "the service's supervisor to end");

  await second.run([bash(family(home, "last"), { waitFor: "child up" })]);
  await second.stop();
  await counted(home, "last", 0);
});

test("with no supervisor, Pi's own bash runs foreground commands, with one warning", async (t) => {
  const { home, start } = await useHome(t);
  preload(
    home,
    `const { spawn } = childProcess;
childProcess.spawn = (file, args, options) =>
  spawn(args[1] === "pi-bg-supervisor" && !fs.existsSync("mended") ? "no-such.exe" : file, args, options);`,
  );
  const pi = await start();
  const [one, two, task] = await pi.run([bash("echo one"), bash("echo two; exit 2"), background("echo three")]);
  assert.deepEqual([plain(one.text), two.data.exit_code], ["one\n", 2]);
  assert.equal(task.isError, true);
  assert.match(task.text, /supervisor could not be started.*ENOENT/);
  assert.equal(pi.notifications().length, 1);
  assert.match(pi.notifications()[0], /Pi's own bash/);

  open(home, "mended");
  await pi.run([background("echo four")]);
  await pi.notice(/exited \(code 0\).*four/);
});

test("logs go under LOCALAPPDATA, powershell stays Pi's, and a provider's cmd.exe gets no POSIX text", async (t) => {
  const { home, start } = await useHome(t, {
    settings: { shellCommandPrefix: "shopt -s expand_aliases", defaultTools: ["bash", "powershell"] },
    env: { XDG_STATE_HOME: undefined },
  });
  home.env.LOCALAPPDATA = join(home.root, "Local App Data");
  const provider = writeExtension(
    home,
    "provider",
    `const resolveShell = (command) => ({ file: process.env.ComSpec, args: ["/d", "/c", command] });
pi.on("session_start", () => pi.events.emit("bg:register", { id: "prompt", resolveShell }));
pi.registerCommand("owner", { handler: (name, ctx) => ctx.ui.notify(pi.getAllTools().find((tool) => tool.name === name).sourceInfo.source) });`,
  );
  const pi = await start({ extensions: [PROJECT, provider] });
  await pi.command("/owner powershell");
  assert.deepEqual(pi.notifications(), ["builtin"]);

  const [echo] = await pi.run([bash("echo %PAGER%"), background(family(home, "routed").replace("exec ", ""))]);
  assert.equal(echo.data.output.trim(), "cat");
  const folder = join(home.env.LOCALAPPDATA, "pi-bg", (await pi.state()).sessionId);
  assert.ok(readdirSync(folder).includes("bg-1.log"));
  assert.equal(existsSync(join(home.root, ".local")), false);

  await counted(home, "routed", 2);
  await pi.stop("SIGKILL");
  await counted(home, "routed", 0);
});
