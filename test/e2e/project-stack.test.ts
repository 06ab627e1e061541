// The stack of a project, from its settings or its Procfile, and the services that are remembered for it.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { STACK_GUIDELINE } from "../../src/wording/services.ts";
import { bash, count, gate, open } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { useProject } from "../support/programs.ts";
import { until } from "../support/until.ts";

const SERVE = `node -e 'http.createServer((_, answer) => answer.end()).listen(process.env.PORT, "127.0.0.1")'`;
const OWN_END = /^bg-\d+ \(\w+\) (killed|exited) /;
const SETTINGS = ".pi/settings.json";
const settingsOf = (stack) => JSON.stringify({ backgroundBash: { stack } });
const read = (home, file) => (existsSync(join(home.cwd, file)) ? readFileSync(join(home.cwd, file), "utf8") : "");
const holds = (home, file, text) =>
  until(
    () => read(home, file) === text,
    () => `${text}, not ${read(home, file)}`,
  );
const noted = (name) => `trap 'echo -${name} >>order; exit' TERM; echo +${name} >>order; echo up; sleep 600 & wait`;
const lastPrompt = (home) => JSON.stringify(home.model.requests.at(-1));

/** Runs a `/bg` command and says yes to what it asks. Gives its questions and its last message. */
async function bg(pi, line) {
  const from = pi.events.length;
  const done = pi.command(`/bg ${line}`);
  const first = await pi.event(({ method, type }) => method === "confirm" || type === "response", { from });
  if (first.method) pi.write({ type: "extension_ui_response", id: first.id, confirmed: true });
  await done;
  const asked = pi.events.slice(from).filter(({ method }) => method === "confirm");
  return {
    asked: asked.map(({ title, message }) => `${title}\n${message}`),
    said: pi.notifications().findLast((text) => !OWN_END.test(text)),
  };
}

test("/bg up starts the setting's stack in order with one confirm, a second Pi leaves it out, and /bg down reverses it", async () => {
  const stack = {
    api: { command: noted("api"), waitFor: "up", after: ["seed"], respawn: true },
    seed: { command: `${gate()}; echo seed >>order`, after: ["db"] },
    db: { command: noted("db"), waitFor: "up" },
  };
  const home = await useProject({ [SETTINGS]: settingsOf(stack), Procfile: "web: touch procfile" });
  const [pi, other] = await Promise.all([1, 2].map(() => usePi({ home, args: ["--approve"] })));
  const { asked } = await bg(pi, "up");
  expect(asked).toEqual([
    expect.stringMatching(/^Start 3 tasks from .pi\/settings.json\?\ndb: .*\nseed: .*\napi: .*$/),
  ]);
  expect(asked[0]).toMatch(/ \(ready once it prints "up" · after seed · restarts if it fails\)$/);
  await holds(home, "order", "+db\n");
  open(home);
  await holds(home, "order", "+db\nseed\n+api\n");

  expect(await bg(pi, "up")).toEqual({ asked: [], said: "Already running: db, api." });
  expect(await bg(other, "up")).toEqual({
    asked: [],
    said: "Already running: db (under another Pi), api (under another Pi).",
  });
  expect((await other.call("bash_tasks")).data.stack).toEqual([]);
  expect((await bg(other, "down")).said).toContain("api runs under another Pi");
  await bg(pi, "down");
  await pi.call("bash_tasks");
  expect(
    pi
      .notifications()
      .join("\n")
      .match(/\(\w+\)(?=.* killed )/g),
  ).toEqual(["(api)", "(db)"]);
  expect(read(home, "order")).toBe("+db\nseed\n+api\n-api\n-db\n");

  writeFileSync(join(home.cwd, SETTINGS), settingsOf({ ...stack, db: { ...stack.db, after: ["api"] } }));
  expect(await bg(pi, "up")).toEqual({ asked: [], said: expect.stringContaining("api → seed → db → api") });
  expect((await pi.call("bash_tasks")).text).toContain("api → seed → db → api");
});

test("the model is told of a Procfile in one line, and what it starts has PORT and .env, also after a restart", async () => {
  const report = (name) => `echo "$PORT \${#TOKEN} $PORT_WEB" >>${name}.txt`;
  const home = await useProject({
    Procfile: "web: false\n",
    "Procfile.dev": `\ufeffweb: ${report("web")}; ${SERVE}\r\nworker: ${report("worker").replace("$PORT ", "$(printenv PORT) ")}; cat\r\n`,
    ".env": '\ufeff# saved by an editor\rTOKEN="never shown"\r\nPORT=1\r\n',
  });
  const pi = await usePi({ home });
  const { data, text, details } = await pi.call("bash_tasks");
  expect(count(lastPrompt(home), STACK_GUIDELINE)).toBe(1);
  expect(
    text
      .split("\n")
      .slice(3)
      .map((line) => JSON.parse(line)),
  ).toEqual(data.stack);
  expect(details.view.headline).toBe("No background tasks.");

  const [web, worker] = await pi.run([data.stack.map((args) => ["bash", args])]);
  const [port] = web.data.ports;
  expect(worker.data.state).toBe("running");
  await pi.run([
    ["bash_kill", { id: "web", restart: true }],
    ["bash_kill", { id: "worker", restart: true }],
  ]);
  expect(read(home, "web.txt")).toBe(`${port} 11 \n`.repeat(2));
  const [first, second] = read(home, "worker.txt").trim().split("\n");
  expect(second).toMatch(new RegExp(`^${first.split(" ")[0]} 11 ${port}$`));
  expect(second).toMatch(new RegExp(`^(?!${port})2\\d{4} `));

  const [, other] = await pi.run([["bash_kill", { id: "worker" }], bash('echo "[$TOKEN]"', { name: "worker" })]);
  expect(other.data.output).toBe("[]\n");
  await bg(pi, "up");
  await bg(pi, "save");
  expect(JSON.parse(read(home, SETTINGS)).backgroundBash.stack.worker).toMatchObject({
    ownPort: true,
    envFile: ".env",
  });
  await bg(pi, "down");
  expect((await bg(pi, "up worker")).asked[0]).toContain("from .pi/settings.json");
  await until(() => count(read(home, "worker.txt"), " 11 ") === 4, "the saved worker to have its .env");
  await pi.stop();
  const files = readdirSync(home.root, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile() && file.name !== ".env" && !file.parentPath.startsWith(home.temp))
    .map((file) => readFileSync(join(file.parentPath, file.name), "utf8"));
  expect(JSON.stringify([files, pi.events, home.model.requests])).not.toContain("never shown");
});

test("a project that Pi does not trust has no stack, and none is saved", async () => {
  const home = await useProject({ [SETTINGS]: settingsOf({ a: { command: "true" } }), Procfile: "web: true" });
  const pi = await usePi({ home, args: ["--no-approve"] });
  expect((await pi.call("bash_tasks")).text).toBe("No background tasks.");
  expect(lastPrompt(home)).not.toContain(STACK_GUIDELINE);
  expect(await bg(pi, "up")).toEqual({ asked: [], said: expect.stringContaining("does not trust") });
  expect((await bg(pi, "save")).said).toContain("Nothing was saved");
});

test("/bg save writes what runs and the jobs that it came after, keeps the rest, and /bg up then starts that", async () => {
  const before = { theme: "light", backgroundBash: { bell: false, stack: { docs: { command: "true" } } } };
  const styled = (value) => `\ufeff${JSON.stringify(value, null, "\t")}\n`.replaceAll("\n", "\r\n");
  const home = await useProject({ [SETTINGS]: styled(before), "api/.keep": "" });
  const pi = await usePi({ home, args: ["--approve"] });
  await pi.run([
    bash(noted("db"), { name: "db", waitFor: "up" }),
    bash("echo seed >>order", { name: "seed", after: ["bg-1"] }),
    bash(SERVE, { name: "api", cwd: "api", ready: "$PORT", after: ["seed"] }),
    ["bash_kill", { id: "api", restart: true }],
  ]);
  await bg(pi, "run --name worker --service --after api sleep 600");
  expect((await bg(pi, "save")).said).toBe("Saved db, seed, api, worker in .pi/settings.json. It still has docs.");
  Object.assign(before.backgroundBash.stack, {
    db: { command: noted("db"), waitFor: "up" },
    seed: { command: "echo seed >>order", after: ["db"] },
    api: { command: SERVE, cwd: "api", ready: "$PORT", after: ["seed"] },
    worker: { command: "sleep 600", service: true, after: ["api"] },
  });
  expect(read(home, SETTINGS)).toBe(styled(before));
  await bg(pi, "down");
  expect((await bg(pi, "up worker")).asked[0]).toContain("Start 4 tasks");
  await holds(home, "order", "+db\nseed\n-db\n+db\nseed\n");
});

test("only services that came up are remembered, the text has them while none runs, and /bg forget drops one", async () => {
  const pi = await usePi();
  const service = (name) => bash("echo up; sleep 600", { name, waitFor: "up" });
  await pi.run([
    service("db"),
    service("web"),
    bash("npm-run-dve", { name: "typo", server: true }),
    bash("echo found", { name: "grep", waitFor: "found", background: true }),
    bash("echo '>'; cat", { name: "repl", stdin: "pipe", waitFor: ">" }),
    ["bash_kill", { id: "db" }],
  ]);
  await pi.stop();
  const next = await usePi({ home: pi.home });
  const names = ({ data }) => data.services.map(({ name }) => name);
  const [none, , some] = await next.run([["bash_tasks", {}], service("web"), ["bash_tasks", {}]]);
  expect([names(none), none.text.includes("Remembered")]).toEqual([["db", "web"], true]);
  expect([names(some), some.text.includes("Remembered")]).toEqual([["db"], false]);
  expect((await bg(next, "forget DB")).said).toBe("Forgot db.");
  expect(names(await next.call("bash_tasks"))).toEqual([]);
  await next.stop();
  expect(next.notifications().at(-1)).toBe("Stopped 1 background task:\n  bg-1 (web): echo up; sleep 600");
});

test("three Pis in one folder start 20 named services each, and all 60 are remembered", async () => {
  const home = await useProject({});
  const pis = await Promise.all([1, 2, 3].map(() => usePi({ home })));
  const services = (pi) =>
    Array.from({ length: 20 }, (_, n) => bash("echo up; sleep 600", { name: `${pi.pid}-${n}`, waitFor: "up" }));
  await Promise.all(pis.map((pi) => pi.run([services(pi)])));
  await Promise.all(pis.map((pi) => pi.stop()));
  expect((await (await usePi({ home })).call("bash_tasks")).data.services).toHaveLength(60);
});

test("kill, stop, restart and log take several tasks, or all, and a restart keeps their order", async () => {
  const pi = await usePi();
  const { home } = pi;
  await bg(pi, `run --name db --wait-for up sleep 0.3; ${noted("db")}`);
  await bg(pi, `run --name api --wait-for up --after db ${noted("api")}`);
  await holds(home, "order", "+db\n+api\n");
  expect((await bg(pi, "restart api db")).said).toBe("Restarted bg-1 as bg-3 (db).\nRestarted bg-2 as bg-4 (api).");
  await holds(home, "order", "+db\n+api\n-db\n+db\n-api\n+api\n");
  expect((await bg(pi, "log all")).said).toMatch(/^bg-3 \(db\).*\n\nbg-4 \(api\)/s);
  expect((await bg(pi, "kill db out.log")).said).toMatch(/^Unknown task id "out.log". Known tasks: .*\(api\)\.$/);
  expect((await bg(pi, "stop db api KILL")).said).toMatch(/^bg-3 \(db\) stopped.*\nbg-4 \(api\) stopped/);
  expect((await bg(pi, "run --ready soon true")).said).toMatch(/use --wait-for\.$/);
  expect((await bg(pi, "run --cwd nowhere true")).said).toMatch(/nowhere\nGive --cwd a folder/);
  expect((await bg(pi, "restart all")).said).toBe("Nothing is running.");
});

test("/bg save keeps a Procfile's lines that are not running", async () => {
  const home = await useProject({ Procfile: "clock: sleep 600\nworker: sleep 601\nweb: sleep 602\n" });
  const pi = await usePi({ home, args: ["--approve"] });
  await bg(pi, "up clock");
  expect((await bg(pi, "save")).said).toBe("Saved clock in .pi/settings.json. It still has worker, web.");
  const line = { service: true, ownPort: true, envFile: ".env" };
  expect(Object.entries(JSON.parse(read(home, SETTINGS)).backgroundBash.stack)).toEqual([
    ["clock", { command: "sleep 600", ...line }],
    ["worker", { command: "sleep 601", ...line }],
    ["web", { command: "sleep 602", server: true, ...line }],
  ]);
});

test("/bg up warns of a port that a line does not get", async () => {
  const home = await useProject({ Procfile: "db: PGPORT=$PORT sleep 600\nclock: sleep 601\nweb: sleep 602\n" });
  const pi = await usePi({ home });
  expect((await bg(pi, "up web")).said).toMatch(
    /\. It gets no PORT_DB from db, which is not running in this session\.$/,
  );
  expect((await bg(pi, "up")).said).not.toContain("gets no");
});

test("/bg up starts nothing if an entry's folder is missing", async () => {
  const stack = { x: { command: "sleep 600" }, a: { command: "sleep 600", cwd: "nope" } };
  const home = await useProject({ [SETTINGS]: settingsOf(stack) });
  const pi = await usePi({ home, args: ["--approve"] });
  expect(await bg(pi, "up")).toEqual({
    asked: [],
    said: expect.stringMatching(/Entry "a": Its folder .*nope does not exist\.$/),
  });
  expect((await pi.call("bash_tasks")).data.tasks).toEqual([]);
});
