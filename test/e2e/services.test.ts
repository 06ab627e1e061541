import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { background, bash, created, gate, nothingLeft, open, others, running } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";

const SERVER = `require("http").createServer((_, out) => out.end("pid " + process.pid))
  .listen(0, "127.0.0.1", () => console.log("dev server is up"));`;

async function withServer() {
  const pi = await usePi();
  writeFileSync(join(pi.home.cwd, "server.cjs"), SERVER);
  return pi;
}
const get = (port) => fetch(`http://127.0.0.1:${port}`).then((answer) => answer.text());

describe("names", () => {
  test("start, wait and read take one turn, in source order and in any letter case", async () => {
    const pi = await usePi();
    const [, waited, again] = await pi.run([
      [
        background("sleep 0.3; echo built", { name: "Build" }),
        ["bash_output", { id: "build", wait: 60 }],
        ["bash_output", { id: "BUILD" }],
      ],
    ]);
    expect(waited.data).toMatchObject({ task_id: "bg-1", name: "Build", exit_code: 0, output: "built\n" });
    expect(again.text).toContain("(no new output)");
    expect(pi.home.model.requests).toHaveLength(2);
    expect(pi.notices()).toEqual([]);
  });

  test("calls on other tasks overlap", async () => {
    const pi = await usePi();
    const [, waited] = await pi.run([
      [
        background(`${gate()}; echo freed`, { name: "first" }),
        ["bash_output", { id: "first", wait: 60 }],
        background("touch go", { name: "second" }),
      ],
    ]);
    expect(waited.data).toMatchObject({ state: "exited", output: "freed\n" });
  });

  test("a held or reserved name is refused, and a freed one means its newest holder", async () => {
    const pi = await usePi();
    const [, held, id, verb, , , read] = await pi.run([
      background("sleep 300", { name: "web" }),
      background("touch ran", { name: "WEB" }),
      background("touch ran", { name: "bg-7" }),
      background("touch ran", { name: "kill" }),
      ["bash_kill", { id: "web" }],
      background("sleep 301", { name: "web" }),
      ["bash_output", { id: "web" }],
    ]);
    expect(held).toMatchObject({ isError: true, text: expect.stringContaining("held by running task bg-1") });
    for (const refused of [id, verb]) expect(refused.text).toContain("reserved");
    expect(read.data).toMatchObject({ task_id: "bg-2", state: "running" });
  });

  test("a second start of the same command points out its twin", async () => {
    const pi = await usePi();
    const [first, second] = await pi.run([background("sleep 300"), background("sleep 300")]);
    expect(first.text).not.toContain("already running");
    expect(second.text).toContain("already running here as bg-1");
  });
});

describe("servers", () => {
  test("a dev server is started, found on its port and restarted with its name and watch", async () => {
    const pi = await withServer();
    const [start, listed] = await pi.run([
      bash("node server.cjs; echo over", { server: true, name: "web" }),
      ["bash_tasks", {}],
    ]);
    const [port] = start.data.ports;
    expect(start.text).toContain(`listening on port ${port}`);
    expect(listed.text).toContain(`running, listening on port ${port}`);
    const before = await get(port);

    await pi.call("bash_output", { id: "web", waitFor: "is up", wait: 0.2 });
    const [, restart] = await pi.run([
      [
        ["bash_watch", { id: "web", text: "is up" }],
        ["bash_kill", { id: "web", restart: true }],
      ],
    ]);
    expect(restart.data).toMatchObject({ task_id: "bg-2", name: "web", state: "running" });
    expect(await get(restart.data.ports[0])).not.toBe(before);
    expect(others(pi).filter(({ command }) => command === "node server.cjs")).toHaveLength(1);
    await pi.notice(/bg-2 \(web\) printed 1 match for "is up"/);
    expect((await pi.call("bash_tasks")).data.tasks.map(({ ports }) => ports)).toEqual([undefined, restart.data.ports]);
  });

  test("one that dies returns at once with the reason, and gives no notice", async () => {
    const pi = await usePi();
    const [start] = await pi.run([bash("echo 'port in use' >&2; exit 3", { server: true }), ["bash_tasks", {}]]);
    expect(start).toMatchObject({ isError: true, data: { exit_code: 3, output: "port in use\n" } });
    expect(pi.notices()).toEqual([]);
  });

  test("with waitFor it returns at the text, though it listens on nothing", async () => {
    const pi = await usePi();
    const [start] = await pi.run([bash("echo compiled; sleep 300", { server: true, waitFor: "compiled" })]);
    expect(start.text).toMatch(/"compiled" appeared after .*task bg-1\./);
  });

  test("a question ends the wait for a port or for the end, and a line in progress does not", async () => {
    const pi = await withServer();
    const [asked, , again, , listening] = await pi.run([
      bash(`printf 'Port busy. Use another? (Y/n) '; read -r a; ${gate()}; printf 'Sure? '; read -r b`, {
        server: true,
      }),
      ["bash_send", { id: "bg-1", input: "y<Enter>" }],
      [["bash_output", { id: "bg-1", wait: 300 }], bash("touch go")],
      bash("printf 'Starting: '; sleep 3; node server.cjs", { server: true }),
    ]);
    for (const { text } of [asked, again]) expect(text).toContain("It is waiting for input");
    expect(asked.text).not.toContain("30 s");
    expect(listening.data.ports).toHaveLength(1);
    expect(pi.notices()).toEqual([]);
  });

  test("its stdin stays open, while the foreground's is empty", async () => {
    const pi = await usePi();
    const quitsAtEnd = `node -e 'process.stdin.on("end", () => process.exit()).resume(); require("net").createServer().listen(0, "127.0.0.1")'`;
    const [start, cat, later] = await pi.run([
      bash(quitsAtEnd, { server: true }),
      bash("cat"),
      ["bash_output", { id: "bg-1", wait: 0.5 }],
    ]);
    expect(start.data.ports).toHaveLength(1);
    expect(cat.data.exit_code).toBe(0);
    expect(later.data.state).toBe("running");
  });

  test("Esc during the wait kills it", async () => {
    const pi = await usePi();
    const done = await pi.begin([bash("sleep 300", { server: true })]);
    await running(pi.home, "sleep 300");
    await pi.send({ type: "abort" });
    expect((await done())[0]).toMatchObject({ isError: true, text: expect.stringContaining("aborted") });
    await pi.stop();
    await nothingLeft(pi);
  });
});

describe("bash_output", () => {
  test("waitFor returns at the text, and a wait that runs out says so", async () => {
    const pi = await usePi();
    const [, late] = await pi.run([
      background(`echo one; ${gate()}; printf 'two ready'; sleep 300`),
      ["bash_output", { id: "bg-1", waitFor: "ready", wait: 0.3 }],
    ]);
    expect(late.text).toContain('"ready" has not appeared');
    open(pi.home);
    const found = await pi.call("bash_output", { id: "bg-1", waitFor: "ready" });
    expect(found.text).toMatch(/"ready" appeared after .*two ready$/s);
    expect(found.data.state).toBe("running");
    const again = await pi.call("bash_output", { id: "bg-1", waitFor: "ready", wait: 0.1 });
    expect(again.text).toContain("Only unread output was searched");
  });

  test.each([
    ["Esc", { type: "abort" }],
    ["a message", { type: "prompt", message: "hello", streamingBehavior: "steer" }],
  ])("%s ends a wait, and leaves the task running", async (_, interruption) => {
    const pi = await usePi();
    await pi.run([background("sleep 300")]);
    const done = await pi.begin([[["bash_output", { id: "bg-1", wait: 300 }], bash("touch waiting")]]);
    await created(pi.home, "waiting");
    await pi.send(interruption);
    const [waited] = await done();
    expect(waited.text).toContain("interrupted");
    expect(waited.data.state).toBe("running");
  });

  test("fromLine and digest leave the position where it is", async () => {
    const pi = await usePi();
    const [, , from, filtered, beyond, digest, page] = await pi.run([
      background("seq 3000; echo 'error: disk on fire'; seq 3000; sleep 300"),
      bash(`until [ "$(cat "$XDG_STATE_HOME"/pi-bg/*/bg-1.log | wc -l)" -gt 6000 ]; do sleep 0.02; done`),
      ["bash_output", { id: "bg-1", fromLine: 3000 }],
      ["bash_output", { id: "bg-1", fromLine: 10, filter: "^error" }],
      ["bash_output", { id: "bg-1", fromLine: 9000 }],
      ["bash_output", { id: "bg-1", digest: true }],
      ["bash_output", { id: "bg-1" }],
    ]);
    expect(from.data.output).toMatch(/^3000\nerror: disk on fire\n1\n/);
    expect(from.text).toContain("fromLine 5000");
    expect(filtered.data.output).toBe("error: disk on fire\n");
    expect(beyond.text).toContain("the log has 6001 lines");
    expect(digest.data.output).toMatch(/3001\W+error: disk on fire/);
    expect(page.data.output).toMatch(/^1\n2\n/);
  });
});

test("conflicting and out-of-range arguments are errors that name them", async () => {
  const pi = await usePi();
  const bad = [
    ["bash_output", { latest: true, digest: true }, /latest and digest/],
    ["bash_output", { fromLine: 2, latest: true }, /latest and fromLine/],
    ["bash_output", { filter: "x", digest: true }, /filter and digest/],
    ["bash_output", { wait: -1 }, /wait -1.*300/],
    ["bash_output", { fromLine: 1.5 }, /fromLine 1.5.*whole/],
    ["bash_watch", { text: "a", regex: "b" }, /text and regex/],
    ["bash_watch", { text: "a", repeat: true, killOnMatch: true }, /repeat and killOnMatch/],
    ["bash_watch", { regex: "(" }, /regex/],
    ["bash_watch", { pattern: "a" }, /Unknown argument "pattern".*text, regex/],
    ["bash_watch", { every: 4 }, /every 4.*5/],
    ["bash_watch", { repeat: true }, /repeat needs text or regex/],
    ["bash_kill", { signal: "HUP" }, /signal "HUP".*TERM, INT, KILL/],
  ] as const;
  const [, ...results] = await pi.run([
    background("sleep 300"),
    ...bad.map(([tool, args]) => [tool, { id: "bg-1", ...args }]),
  ]);
  expect(results.map(({ isError, text }) => isError && text)).toEqual(
    bad.map(([, , message]) => expect.stringMatching(message)),
  );
  await running(pi.home, "sleep 300");
});

test("bash_kill's signal is the first step", async () => {
  const pi = await usePi();
  const [, , read] = await pi.run([
    bash("trap 'echo interrupted; exit' INT; echo armed; while :; do sleep 0.05; done", { waitFor: "armed" }),
    ["bash_kill", { id: "bg-1", signal: "INT" }],
    ["bash_output", { id: "bg-1" }],
  ]);
  expect(read.data).toMatchObject({ reason: "killed by agent", output: "interrupted\n" });
});

test("the tools add at most 4,000 characters to a request, and they never change", async () => {
  const size = ({ body }) => JSON.stringify([body.tools, body.messages[0]]).length;
  const bare = await usePi({ extensions: [] });
  await bare.run([bash("true")]);
  const pi = await usePi();
  await pi.run([background("sleep 300"), bash("cat", { stdin: "pty" }), ["bash_kill", { id: "bg-1" }]]);
  await pi.reload();
  await pi.call("bash_tasks");

  const { requests } = pi.home.model;
  expect(requests[0].body.tools).toHaveLength(bare.home.model.requests[0].body.tools.length + 5);
  expect(size(requests[0]) - size(bare.home.model.requests[0])).toBeLessThanOrEqual(4000);
  expect(JSON.stringify(requests[0].body.tools)).not.toContain('"~');
  expect(new Set(requests.map(({ body }) => JSON.stringify([body.tools, body.messages[0]]))).size).toBe(1);
});
