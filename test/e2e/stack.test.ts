// ready, after and cwd.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { background, bash, created, gate, open, writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { freePort } from "../support/free-port.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

/** A server of the test's own. */
async function outside(respond = (_request, response) => response.end()) {
  const server = createServer(respond);
  const port = await freePort();
  await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  /** Has it hold its port only for a task: from when the task of `begin` has made the file `begun`. */
  async function actFor(home, begin) {
    await new Promise((resolve) => server.close(resolve));
    rmSync(join(home.cwd, "begun"), { force: true });
    const result = begin();
    await created(home, "begun");
    server.listen(port, "127.0.0.1");
    return result;
  }
  return { server, port, actFor };
}

test("ready waits for an answer below 400, follows no redirect, and is kept by a restart", async () => {
  const paths = [];
  const { port, actFor } = await outside((request, response) =>
    response.writeHead(paths.push(request.url) < 4 ? 503 : 302, { location: "/elsewhere" }).end(),
  );
  const pi = await usePi();
  const start = await actFor(pi.home, () =>
    pi.call("bash", { command: "touch begun; sleep 300", ready: `http://localhost:${port}/health` }),
  );
  expect([start.data.ports, paths.length >= 4]).toEqual([[port], true]);
  paths.length = 0;
  expect((await actFor(pi.home, () => pi.call("bash_kill", { id: "bg-1", restart: true }))).data.ports).toEqual([port]);
  expect([paths.length >= 4, [...new Set(paths)]]).toEqual([true, ["/health"]]);
  expect((await pi.call("bash", { command: "touch ran", ready: "http://example.test/" })).text).toMatch(
    /^Invalid ready/,
  );
});

test("a port that a stale server holds does not make a new one ready", async () => {
  const { port } = await outside();
  const pi = await usePi();
  const start = await pi.call("bash", {
    command: `node -e 'require("http").createServer().listen(${port}, "127.0.0.1")'`,
    ready: port,
  });
  expect(start).toMatchObject({ isError: true, text: expect.stringContaining("EADDRINUSE") });
});

test("a server returns for its app's port and not its debugger's", async () => {
  const pi = await usePi();
  const app =
    'setTimeout(() => { const s = require("net").createServer().listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", "" + s.address().port)) }, 1500)';
  writeFileSync(join(pi.home.cwd, "app.cjs"), app);
  const [start, port] = await pi.run([bash("node --inspect=127.0.0.1:0 app.cjs", { server: true }), bash("cat port")]);
  expect(start.data.ports).toEqual([Number(port.text)]);
});

test("a printed loopback URL counts once it accepts, and its closing is told", async () => {
  const { port, server, actFor } = await outside();
  const pi = await usePi();
  const start = await actFor(pi.home, () =>
    pi.call("bash", { command: `touch begun; echo Listening on http://127.0.0.1:${port}; sleep 300`, server: true }),
  );
  expect(start.text).toContain(`is running, listening on port ${port}.`);
  server.close();
  await until(async () => (await pi.call("bash_tasks")).text.includes("not listening"), "the outage");
  await pi.notice(/stopped listening on port/);
});

test("a start whose output shows a crash and goes quiet returns then", async () => {
  const pi = await usePi();
  const start = await pi.call("bash", {
    command: "node -e 'missing()'; echo waiting for a fix; sleep 300",
    server: true,
  });
  expect(start.text).toMatch(/shows a failure and is not listening.*missing is not defined/s);
  await pi.call("bash_tasks");
  expect(pi.notices()).toEqual([]);
});

test("after: a failed dependency is named, and nothing that comes after it runs", async () => {
  const pi = await usePi();
  const [, waiting, foreground, unknown] = await pi.run([
    [
      background("sleep 0.5; exit 3", { name: "migrate" }),
      background("touch ran", { name: "api", after: ["Migrate"] }),
      bash("touch ran", { after: ["bg-2"] }),
      bash("touch ran", { after: ["nobody"] }),
    ],
  ]);
  expect([waiting.data.state, waiting.data.task_id]).toEqual(["killed", "bg-2"]);
  expect(waiting.text).toMatch(/killed \(dependency failed\), bg-1 \(migrate\) exited \(code 3\)/);
  expect(foreground).toMatchObject({
    isError: true,
    text: expect.stringContaining("killed (dependency failed), bg-2 (api)"),
  });
  expect(unknown).toMatchObject({ isError: true, text: expect.stringContaining('Unknown task id "nobody"') });
  await pi.notice(/bg-1 \(migrate\) exited \(code 3\)/);
  expect(existsSync(join(pi.home.cwd, "ran"))).toBe(false);
});

test("after: Esc calls a waiting command off, and a promoted one starts later, through a reload", async () => {
  const pi = await usePi();
  await pi.run([background(gate(), { name: "first" })]);
  const aborted = await pi.begin([[bash("touch aborted", { after: ["first"] }), bash("touch one")]]);
  await created(pi.home, "one");
  await pi.send({ type: "abort" });
  expect((await aborted())[0].text).toContain("Command aborted");
  const promoted = await pi.begin([[bash("echo later", { after: ["first"] }), bash("touch two")]]);
  await created(pi.home, "two");
  await pi.command("/bg now");
  expect((await promoted())[0].text).toContain("is waiting for first");
  await pi.reload();
  open(pi.home);
  await pi.notice(/exited \(code 0\).*echo later\n```\nlater/);
  expect(existsSync(join(pi.home.cwd, "aborted"))).toBe(false);
});

test("cwd is relative to the working folder, and the way out when that is deleted", async () => {
  const pi = await usePi();
  mkdirSync(join(pi.home.cwd, "a b"));
  const [relative, tilde, missing] = await pi.run([["a b", "~", "gone"].map((cwd) => bash("pwd", { cwd }))]);
  expect([relative.text, tilde.text]).toEqual([`${pi.home.cwd}/a b\n`, `${pi.home.root}\n`]);
  expect(missing.text).toContain(`does not exist: ${pi.home.cwd}/gone`);
  rmSync(pi.home.cwd, { recursive: true });
  const [lost, found] = await pi.run([bash("pwd"), bash("pwd", { cwd: pi.home.root })]);
  expect([lost.text, found.text]).toEqual([expect.stringContaining("Give cwd"), `${pi.home.root}\n`]);
});

test("a permission gate sees a habit under its declared name", async () => {
  const home = await useHome();
  const gate = writeExtension(
    home,
    "gate",
    'pi.on("tool_call", ({ input }) => ({ block: true, reason: JSON.stringify(input) }));',
  );
  const pi = await usePi({ home, extensions: [gate, PROJECT] });
  expect(JSON.parse((await pi.call("bash", { cmd: "rm x", workdir: "/", tty: true })).text)).toEqual({
    command: "rm x",
    cwd: "/",
    stdin: "pty",
  });
});

test("a command after an edit, and after its verdict or its watcher, meets the new server", async () => {
  const pi = await usePi();
  const server = (answer) => ({
    path: "a.cjs",
    content: `const s = require("http").createServer((_, r) => r.end("${answer}")).listen(0, "127.0.0.1", () => {
      require("fs").writeFileSync("port", "" + s.address().port); console.log("listening on port", s.address().port) })`,
  });
  const get = (more) =>
    bash(
      `node -e 'fetch("http://127.0.0.1:" + process.argv[1]).then((r) => r.text()).then(console.log)' $(cat port)`,
      more,
    );
  const results = await pi.run([
    [["write", server("one")], bash("node --watch a.cjs", { name: "api", watcher: true, server: true })],
    [["write", server("two")], ["bash_output", { id: "api", wait: 60 }], get()],
    [["write", server("three")], get({ after: ["api"] })],
  ]);
  expect([results[4].text, results[6].text]).toEqual(["two\n", "three\n"]);
});

test("the list comes after the calls before it, and a finished foreground command can be named in after", async () => {
  const pi = await usePi();
  const [, , , list, later] = await pi.run([
    [background("trap 'sleep 0.5; exit' TERM; sleep 300 & wait"), bash("true", { name: "quick" })],
    [["bash_kill", { id: "bg-1" }], ["bash_tasks", {}], bash("echo ran", { after: ["quick"] })],
  ]);
  expect([list.data.tasks[0].state, later.text]).toEqual(["killed", "ran\n"]);
});
