// Reading a Procfile and the stack setting, and what of a stack is left to start.
import { expect, test } from "vitest";
import { parseProcfile, snapshot } from "../../src/engine/index.ts";
import { requestsIn } from "../../src/pi/stack-setting.ts";
import { fakeEngine } from "../support/fake-engine.ts";
import { fakeTools } from "../support/fake-tools.ts";

const linesOf = (text: string) => parseProcfile("Procfile", text).requests.map(({ name, command }) => [name, command]);

function declare({ engine }, setting) {
  engine.host.readStack = async () => ({ source: "settings", requests: requestsIn(setting), remarks: [] });
  return engine.stacks.declared();
}

test.each(["\n", "\r\n", "\r"])("a Procfile with %j between its lines", (end) => {
  const lines = ["# dev", "web:npm start # a: b ", "", "my_job-2:\tA=1 work", "#off: sleep 1", "log: tail -f x"];
  expect(linesOf(lines.join(end))).toEqual([
    ["web", "npm start # a: b"],
    ["my_job-2", "A=1 work"],
    ["log.1", "tail -f x"],
  ]);
});

test("web, and a line that passes on its port, are servers", () => {
  const { requests } = parseProcfile("Procfile", "web: a\ndb: echo hi; b -p $PORT\nworker: echo on $PORT; c $PORT_DB");
  expect(requests.map(({ server }) => server)).toEqual([true, true, undefined]);
});

test("a line that Foreman passes over is skipped, and named", () => {
  const { requests, remarks } = parseProcfile("Procfile", "web: a\n  db: b\nworker :c\nempty:\n");
  expect(requests).toHaveLength(1);
  expect(remarks.map((remark) => /^Line (\d) of Procfile is skipped/.exec(remark)[1])).toEqual(["2", "3", "4"]);
});

test.each([
  [[], "must map names"],
  [{ a: "npm start" }, 'Entry "a": It must be an object'],
  [{ a: {} }, 'Entry "a": command is required'],
  [{ a: { command: " " } }, "command is empty"],
  [{ a: { command: "x", env: {} } }, 'Unknown key "env"'],
  [{ a: { command: "x", name: "b" } }, "second name"],
  [{ a: { command: "x", respawn: "yes" } }, 'respawn must be a boolean, not "yes"'],
  [{ a: { command: "x", after: [1] } }, "after must be a list of names"],
  [{ a: { command: "x", ready: "soon" } }, 'Entry "a": Invalid ready'],
  [{ "bg-1": { command: "x" } }, "reserved"],
  [{ a: { command: "x" }, A: { command: "y" } }, "same name"],
  [{ a: { command: "x", after: ["bd"] }, db: { command: "y" } }, 'after "bd", which is not in the stack'],
  [{ a: { command: "x", after: ["a"] } }, "a → a"],
  [
    { c: { command: "x", after: ["a"] }, a: { command: "x", after: ["B"] }, b: { command: "y", after: ["a"] } },
    ": a → b → a.",
  ],
  [Object.fromEntries(Array.from({ length: 101 }, (_, index) => [index, { command: "x" }])), "the limit is 100"],
])("a bad stack names its cause: %#", (setting, cause) =>
  expect(declare(fakeEngine(), setting)).rejects.toThrow(cause),
);

test("an entry takes what bash takes loosely, and comes behind what it needs", async () => {
  const { entries } = await declare(fakeEngine(), {
    api: { command: "serve", after: "db", stdin: "none", background: true, respawn: true },
    db: { command: "store", ready: 5432 },
  });
  expect(entries.map(({ spec: { cwd, ...spec } }) => spec)).toEqual([
    { name: "db", command: "store", ready: "5432", server: true },
    { name: "api", command: "serve", after: ["db"], respawn: true },
  ]);
});

test("a job is offered until the stack is up around it, and again with what it comes after", async () => {
  const world = fakeTools();
  const { entries } = await declare(world, {
    db: { command: "store", service: true },
    seed: { command: "fill", after: ["db"] },
    api: { command: "serve", service: true, after: ["seed"] },
  });
  const offered = async () => (await world.begin("bash_tasks")).data.stack.map(({ name, after }) => [name, after]);
  const start = (index: number) => world.start(entries[index].spec);
  expect(await offered()).toEqual([
    ["db", undefined],
    ["seed", ["db"]],
    ["api", ["seed"]],
  ]);
  const db = await start(0);
  (await start(1)).command.exit(1);
  await world.pass(1000);
  expect((await offered()).map(([name]) => name)).toEqual(["seed", "api"]);
  (await start(1)).command.exit(0);
  await world.pass(1000);
  expect(await offered()).toEqual([["api", undefined]]);
  await start(2);
  expect(await offered()).toEqual([]);
  db.command.exit(1);
  await world.pass(1000);
  expect((await offered()).map(([name]) => name)).toEqual(["db", "seed"]);
});

test("a snapshot names what has no name, and leaves out jobs that nothing came after and REPLs", async () => {
  const world = fakeEngine();
  const cwd = world.engine.project;
  const build = await world.start({ command: "npm run build", cwd });
  build.command.exit(0);
  const after = [{ name: "bg-1", task: Promise.resolve(build.task) }];
  await world.start({ command: "./run", cwd: `${cwd}/web`, service: true, after: ["bg-1"] }, "start", { after });
  await world.start({ command: "python3", cwd, stdin: "pty" });
  await world.start({ command: "npm test", cwd });
  const { entries, leftOut } = await snapshot(world.engine, []);
  expect([...entries]).toEqual([
    ["npm-run-build", { command: "npm run build" }],
    ["run-2", { command: "./run", cwd: "web", service: true, after: ["npm-run-build"] }],
  ]);
  expect(leftOut.map(({ id }) => id)).toEqual(["bg-3", "bg-4"]);
});

test("two lines of a Procfile with one name are given by number", () => {
  expect(() => linesOf("# dev\nweb: a\ndb: b\n\nWeb: c")).toThrow('Lines 2 and 5 have the same name, "Web".');
});

test("a start with an entry's name and another command is told what it goes without", async () => {
  const world = fakeTools();
  await declare(world, { web: { command: "serve", ownPort: true, envFile: ".env" }, db: { command: "store" } });
  const start = async (name) => (await world.call("bash", { name, command: "DEBUG=1 serve", background: true })).text;
  expect(await start("web")).toContain("It gets no PORT or .env: its command or cwd differs from the stack's entry.");
  expect(await start("db")).not.toContain("gets no");
});
