import { execSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { TOOLS } from "../../src/tools/definitions.ts";
import { created, gate, open, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS } from "../support/pi.ts";
import { KEYS } from "../support/terminal.ts";
import { useTerminal } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

const ASKER = `
  pi.events.on("bg:state", (task) => console.error("state " + JSON.stringify(structuredClone(task))));
  pi.registerCommand("ask", { handler: async (line, { ui }) => {
    const [channel, data] = JSON.parse(line);
    const answer = await new Promise((reply) => pi.events.emit(channel, { ...data, reply }));
    ui.notify("answer " + JSON.stringify(answer));
  } });
  pi.registerCommand("together", { handler: async (line, { ui }) => {
    const asked = JSON.parse(line).map(([channel, data]) => new Promise((reply) => pi.events.emit(channel, { ...data, reply })));
    ui.notify("answers " + JSON.stringify(await Promise.all(asked)));
  } });
  pi.registerCommand("misbehave", { handler: async () => {
    pi.events.emit("bg:start", null);
    pi.events.emit("bg:kill", { id: "x", reply: 5 });
    pi.events.emit("bg:follow", { path: 5, reply() { throw new Error("thrown"); } });
    pi.events.emit("bg:states", { reply: () => Promise.reject(new Error("rejected")) });
  } });`;

async function useAsker(backgroundBash = {}) {
  const home = await useHome({ settings: { backgroundBash } });
  const pi = await usePi({ home, extensions: [writeExtension(home, "asker", ASKER), PROJECT, CONTROLS] });
  const answers = () => pi.notifications().filter((text) => text.startsWith("answer "));
  async function ask(channel: string, data: object = {}) {
    const { length } = answers();
    await pi.command(`/ask ${JSON.stringify([channel, data])}`);
    return JSON.parse((await until(() => answers()[length], "the answer")).slice(7));
  }
  const states = () => [...pi.stderr().matchAll(/^state (.*)\n/gm)].map(([, json]) => JSON.parse(json));
  const reaches = (holds) =>
    until(
      () => states().at(-1) && holds(states().at(-1)),
      () => `${holds}: ${pi.stderr()}`,
    );
  return { pi, home, ask, states, reaches };
}

test("an extension starts and kills the person's tasks, and bad requests only get errors", async () => {
  const { pi, ask } = await useAsker({ maxTasks: 1 });
  const errorOf = async (args) => (await ask("bg:start", { args })).error;
  expect(await errorOf("ls")).toContain("args is required");
  expect(await errorOf({ command: " " })).toContain("command is required");
  expect(await errorOf({ command: "ls", timeout: "soon" })).toContain("Invalid timeout");
  expect(await errorOf({ command: "ls", env: { A: "1" } })).toContain('Unknown argument "env"');
  expect(await errorOf({ command: "ls", after: ["nothing"] })).toContain("Unknown task");
  const { task } = await ask("bg:start", { args: { cmd: "sleep 300", name: "nap", timeout: "200" } });
  expect(task).toMatchObject({ taskId: "bg-1", name: "nap", state: "running", startedBy: "user" });
  expect(await errorOf({ command: "ls" })).toContain("maxTasks");
  expect((await ask("bg:kill", { id: "other" })).error).toContain("Unknown task");
  expect((await ask("bg:kill", { id: "nap" })).task).toMatchObject({ state: "killed", reason: "killed by user" });
  await pi.command("/misbehave");
  const warnings = () => pi.notifications().filter((text) => text.startsWith("pi-bg-streams: bg:"));
  await until(() => warnings().length === 4, "the warnings");
  expect(warnings().sort().join()).toMatch(/thrown.*reply must be a function.*args is required.*rejected/);
  expect(await ask("bg:states")).toMatchObject([{ taskId: "bg-1" }]);
});

test("requests of one tick keep their order", async () => {
  const { pi } = await useAsker();
  const start = (name, more = {}) => ["bg:start", { args: { command: "sleep 300", name, ...more } }];
  const requests = [
    start("one", { waitFor: "never" }),
    start("two", { after: ["one"] }),
    start("ONE"),
    start("k"),
    ["bg:kill", { id: "k" }],
    start("k"),
  ];
  await pi.command(`/together ${JSON.stringify(requests)}`);
  const answers = await until(() => pi.notifications().find((text) => text.startsWith("answers ")), "the answers");
  expect(JSON.parse(answers.slice(8))).toMatchObject([
    { task: { name: "one", state: "running", ready: false } },
    { task: { name: "two", state: "waiting" } },
    { error: expect.stringContaining("held by running task bg-1") },
    { task: { taskId: "bg-3" } },
    { task: { taskId: "bg-3", state: "killed" } },
    { task: { taskId: "bg-4", name: "k", state: "running" } },
  ]);
});

test("bg:state tells of a wait, a start, readiness, a lost port and a restart, and repeats nothing", async () => {
  const { pi, home, ask, states, reaches } = await useAsker();
  const server = `const s = require("net").createServer().listen(0, "127.0.0.1");
    setInterval(() => require("fs").existsSync("../close") && s.close(), 20);`;
  writeFileSync(join(home.cwd, "server.cjs"), server);
  await ask("bg:start", { args: { command: gate(), name: "seed" } });
  await ask("bg:start", { args: { command: "node server.cjs", name: "api", server: true, after: ["seed"] } });
  open(home);
  await reaches(({ ready, ports }) => ready && ports.length === 1);
  await pi.reload();
  open(home, "../close");
  await reaches(({ portLost }) => portLost);
  await pi.command("/bg restart api");
  await reaches(({ taskId }) => taskId === "bg-3");
  const story = states()
    .filter(({ name }) => name === "api")
    .map(({ taskId, state, ready, portLost }) => `${taskId} ${portLost ? "lost" : ready ? "ready" : state}`);
  expect([...new Set(story)].slice(0, 6).join()).toBe(
    "bg-2 waiting,bg-2 running,bg-2 ready,bg-2 lost,bg-2 killed,bg-3 running",
  );
  const said = states().map((task) => JSON.stringify(task));
  expect(said.filter((one, index) => one === said[index - 1])).toEqual([]);
});

test("a verdict is fresh only until a file changes", async () => {
  const { pi, home, ask, reaches } = await useAsker();
  const command =
    "echo 'Starting compilation in watch mode...'; echo 'Found 0 errors. Watching for file changes.'; sleep 300";
  // A file that git does not track, written just as a first round ends, is taken for that round's output.
  execSync("git init -q && touch a.ts && git add a.ts", { cwd: home.cwd });
  await pi.run([["bash", { command, watcher: true }]]);
  await reaches(({ round }) => round?.fresh && round.verdict === "passed");
  writeFileSync(join(home.cwd, "a.ts"), "saved by the person");
  expect(await ask("bg:states")).toMatchObject([{ round: { number: 1, fresh: false } }]);
  await reaches(({ round }) => !round.fresh);
});

test("a followed file is no task: the model is not told, and it is left as it is", async () => {
  const { pi, home, ask, states } = await useAsker({ maxTasks: 1 });
  writeFileSync(join(home.cwd, "my app.log"), "hello\n");
  writeFileSync(join(home.cwd, "old.gz"), gzipSync(`${"filler\n".repeat(5000)}last\n`));
  expect((await ask("bg:follow", { path: "." })).error).toContain("a folder");
  expect((await ask("bg:follow", { path: "none.log" })).error).toContain("none.log");
  const { task } = await ask("bg:follow", { path: "my app.log", name: "outside" });
  await pi.reload();
  for (const what of ["outside", "my app.log", "old.gz", "no/such.log"]) await pi.command(`/bg log ${what}`);
  await pi.command("/bg restart outside");
  expect(pi.notifications().slice(-5)).toEqual([
    `${task.taskId} (outside): file\nhello`,
    "my app.log: file\nhello",
    expect.stringMatching(/filler\nlast$/),
    expect.stringMatching(/^Cannot read .*no\/such.log/),
    expect.stringContaining("is a file, not a task"),
  ]);
  expect(states()).toEqual([]);
  expect((await pi.call("bash", { command: "sleep 300", background: true })).data.task_id).toBe("bg-1");
  await pi.call("bash_tasks");
  expect(JSON.stringify(home.model.requests.at(-1).body.messages)).not.toMatch(/my app|file-\d/);
  await pi.stop();
  expect(readdirSync(home.cwd).sort()).toEqual(["my app.log", "old.gz"]);
  expect(readFileSync(join(home.cwd, "my app.log"), "utf8")).toBe("hello\n");
});

test("/bg lists a followed file, shows it through a rotation, and takes it off the list", async () => {
  const home = await useHome();
  const log = join(home.cwd, "app.log");
  writeFileSync(log, "a first line\n");
  const lister = `pi.events.emit("bg:follow", { path: "app.log", reply: () => fs.writeFileSync("listed", "") });`;
  const extension = writeExtension(home, "lister", `pi.on("session_start", () => { ${lister} });`);
  const pi = await useTerminal({ home, extensions: [extension, PROJECT, CONTROLS] });
  await until(() => readdirSync(home.cwd).includes("listed"), "the reply");
  pi.submit("/bg");
  await pi.see(/file-1 \(app.log\) +file .*a first line.*x unlist/s);
  pi.press(KEYS.enter);
  appendFileSync(log, "second\n");
  await pi.see(/following\n a first line\n second\n/);
  renameSync(log, `${log}.1`);
  writeFileSync(log, "new\n");
  await pi.see(/following\n new\n/);
  pi.press("q");
  await pi.see("x unlist");
  pi.press("x", "y");
  await pi.see(/No background tasks.*file-1 is off the list/s);
});

test("bg:state says nothing of a private task", async () => {
  const home = await useHome();
  const recorder = `pi.events.on("bg:state", ({ command }) => fs.appendFileSync("heard", command + "\\n"));`;
  const pi = await useTerminal({ home, extensions: [writeExtension(home, "recorder", recorder), PROJECT, CONTROLS] });
  pi.submit("!!echo secret-$((1)); sleep 300");
  await pi.see("secret-1");
  pi.submit("/bg now");
  await pi.see("bg-1");
  pi.submit("/bg run sleep 301");
  await created(home, "heard");
  expect(readFileSync(join(home.cwd, "heard"), "utf8")).not.toContain("secret");
});

test("the exported type of bg:start's arguments has every parameter of bash", () => {
  const source = readFileSync(join(PROJECT, "src/streams/tasks/events.ts"), "utf8");
  const [body] = /interface BashArguments \{.*?\n\}/s.exec(source);
  const names = [...body.matchAll(/readonly (\w+)\??:/g)].map(([, name]) => name);
  expect(names.sort()).toEqual(Object.keys(TOOLS.bash.parameters.properties).sort());
});
