import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { background, bash, created, gate, nothingLeft, others, running } from "../support/core-helpers.ts";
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
