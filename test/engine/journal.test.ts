// The journal's stored format, its sweep, and the order of remembered services.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { asyncScheduler } from "rxjs";
import { expect, test } from "vitest";
import { Engine } from "../../src/engine/index.ts";
import { Observer } from "../../src/engine/observer.ts";
import { inStartOrder } from "../../src/engine/stack/order.ts";
import { entriesIn } from "../../src/engine/store/journal/format.ts";
import { readServices, remember } from "../../src/engine/store/journal/services.ts";
import { readStanding } from "../../src/engine/store/journal/standing-file.ts";
import { claimPort } from "../../src/engine/store/ports.ts";
import { sweep } from "../../src/engine/store/sweep.ts";
import { currentPlatform } from "../../src/process/platform/index.ts";
import { stateWords } from "../../src/wording/task.ts";
import { PROJECT } from "../support/home.ts";
import { useFolder } from "../support/streams.ts";

const FIXTURE = join(PROJECT, "test/fixtures/records/journal-1/pi-bg");
const STACK_FIXTURE = join(PROJECT, "test/fixtures/records/stack-1/pi-bg");
const JOURNAL = readFileSync(join(FIXTURE, "fixture/journal.jsonl"));
const DAY_MS = 86_400_000;
const fail = (_where, error) => expect.fail(error.message);

function copyOfFixture() {
  const root = useFolder();
  cpSync(FIXTURE, root, { recursive: true });
  return root;
}

test("a version 1 journal opens, with its logs, what the model was told, and its services", async () => {
  const root = copyOfFixture();
  const platform = currentPlatform(fail);
  const engine = new Engine({
    sessionId: "fixture",
    root,
    settings: {},
    scheduler: asyncScheduler,
    platform,
    logError: fail,
  });
  await engine.resume();
  const read = async (task) => (await task.output.tail({ maxLines: 9, maxBytes: 99 })).text;
  const found = engine.tasks.all.map(async (task) => [task.id, task.name, stateWords(task.facts), await read(task)]);
  expect(await Promise.all(found)).toEqual([
    ["bg-1", undefined, "exited (code 3)", "error: no disk\n"],
    ["bg-2", "db", "killed (session ended)", "up\n"],
    ["bg-3", "api", "killed (session ended)", "serving\n"],
  ]);
  expect(engine.attention.state.due.map(({ task, held }) => [task.id, held])).toEqual([
    ["bg-2", true],
    ["bg-3", true],
  ]);
  expect(await readServices(root, "/project", entriesIn(JOURNAL)[0].at)).toMatchObject([
    { name: "db", spec: { command: "echo up; sleep 600", waitFor: "up" } },
    { name: "api", spec: { after: ["db"] } },
  ]);
});

test("an end has its restarts, and a standing opens", async () => {
  const root = join(PROJECT, "test/fixtures/records/respawn-1/pi-bg");
  const { tasks } = await new Observer(root).survey(true);
  expect(tasks.map(({ facts }) => stateWords(facts))).toEqual([
    "exited (code 1), kept crashing, given up after 7 restarts",
    "killed (memory limit passed), 1 restart",
  ]);
  const standing = await readStanding({ log: { path: join(root, "fixture/bg-3.log") } });
  expect(standing).toMatchObject({ isUp: true, restarts: 2, round: { number: 4, verdict: "failed" } });
});

test("a journal that is cut anywhere, or saved by an editor, gives all its whole lines", () => {
  const all = entriesIn(JOURNAL);
  for (let length = 0; length < JOURNAL.length; length += 7) {
    const whole =
      JOURNAL.subarray(0, length + 1)
        .toString()
        .split("\n").length - 1;
    expect(entriesIn(JOURNAL.subarray(0, length))).toEqual(all.slice(0, whole));
  }
  expect(entriesIn(Buffer.from(`\ufeff${JOURNAL.toString().replaceAll("\n", "\r\n")}`))).toEqual(all);
  expect(entriesIn(Buffer.from(JOURNAL.toString().replaceAll('"version":1', '"version":2')))).toEqual([]);
});

test("a folder remembers its newest 100 names", async () => {
  const root = useFolder();
  const start = entriesIn(JOURNAL).find((entry) => entry.spec?.name === "db");
  for (let number = 1; number <= 102; number++)
    remember(root, "/project", { at: start.at + number, name: `s${number}`, spec: start.spec });
  const names = (await readServices(root, "/project", start.at)).map(({ name }) => name);
  expect([names.length, names[0], names.at(-1)]).toEqual([100, "s3", "s102"]);
  expect(readdirSync(join(root, "_services"))).toHaveLength(100);
});

test("version 2 services open over a version 1 file, of which they replace one name and forget another", async () => {
  const root = copyOfFixture();
  cpSync(STACK_FIXTURE, root, { recursive: true });
  expect(await readServices(root, "/project", entriesIn(JOURNAL)[0].at)).toEqual([
    { name: "api", spec: { command: "npm run dev", cwd: "/project", name: "api", server: true, ready: "$PORT" } },
    { name: "worker", spec: { command: "npm run work", cwd: "/project", name: "worker", service: true } },
  ]);
});

test("a version 1 claim gives its port again, and keeps any other name off it", async () => {
  const root = useFolder();
  cpSync(STACK_FIXTURE, root, { recursive: true });
  const port = Number.parseInt(readdirSync(join(root, "_ports"))[0], 10);
  expect(await claimPort(root, "/project", "api", async () => true)).toBe(port);
  writeFileSync(join(root, `_ports/${port}.v1`), "another owner\n");
  await expect(claimPort(root, "/project", "api", async (free) => free === port)).rejects.toThrow("No port is free");
});

test("the sweep takes journals and kill requests after 7 days, and services and ports after 30", async () => {
  const root = copyOfFixture();
  cpSync(STACK_FIXTURE, root, { recursive: true });
  mkdirSync(join(root, "_kills"));
  writeFileSync(join(root, "_kills/0123456789abcdef"), "");
  async function leftAfter(days: number) {
    const then = new Date(Date.now() - days * DAY_MS);
    for (const name of readdirSync(root, { recursive: true })) utimesSync(join(root, name), then, then);
    await sweep(root, fail);
    return [
      existsSync(join(root, "fixture")),
      ...["_kills", "_services", "_ports"].map((name) => readdirSync(join(root, name)).length > 0),
    ];
  }
  expect(await leftAfter(6)).toEqual([true, true, true, true]);
  expect(await leftAfter(8)).toEqual([false, false, true, true]);
  expect(await leftAfter(31)).toEqual([false, false, false, false]);
});

test("each service is started once, behind those that it needs, and a cycle ends", () => {
  const graphs = fc.array(fc.array(fc.nat(7), { maxLength: 3 }), { minLength: 1, maxLength: 8 });
  const property = fc.property(graphs, fc.boolean(), (needs, hasCycles) => {
    const services = needs.map((others, index) => ({
      name: `s${index}`,
      spec: { after: others.filter((other) => hasCycles || other > index).map((other) => `S${other}`) },
    }));
    const order = inStartOrder(services, services).map(({ name }) => name.toUpperCase());
    expect(order.toSorted()).toEqual(services.map(({ name }) => name.toUpperCase()));
    for (const { name, spec } of hasCycles ? [] : services) {
      for (const other of spec.after) expect(order.indexOf(other)).toBeLessThan(order.indexOf(name.toUpperCase()));
    }
  });
  return fc.assert(property);
});
