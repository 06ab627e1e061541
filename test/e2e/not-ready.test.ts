// Whose a port is, and why a server is not ready.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { background, bash, created, gate, isLinux, open } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { freePort } from "../support/free-port.ts";
import { HOSTS, replaceSystemTool, replaceTool } from "../support/hosts.ts";
import { until } from "../support/until.ts";

/** `serve.cjs PORT [STATUS]`. It moves to any free port if told to, and crashes when the file `crash-PORT` appears. */
const SERVE = `const [port, status = 200] = process.argv.slice(2).map(Number);
const fs = require("fs");
const server = require("http").createServer((_, response) => response.writeHead(fs.existsSync("mended") ? 200 : status).end());
if (process.env.MOVE) server.once("error", () => server.listen(0, "127.0.0.1"));
server.listen(port, process.env.HOST ?? "127.0.0.1").on("listening", () => console.log("up"));
setInterval(() => { if (fs.existsSync("crash-" + port)) throw new Error("boom on " + port) }, 50);`;

async function setUp(host = "linux", prepare = (_home) => {}) {
  const home = await useHome();
  HOSTS[host]?.(home);
  prepare(home);
  writeFileSync(join(home.cwd, "serve.cjs"), SERVE);
  const [pi, port] = [await usePi({ home }), await freePort()];
  /** A server that is no task. */
  async function outside(name = "node") {
    const program = join(home.root, name);
    if (!existsSync(program)) symlinkSync(process.execPath, program);
    const child = spawn(program, ["serve.cjs", `${port}`], { cwd: home.cwd, stdio: ["ignore", "pipe", "ignore"] });
    onTestFinished(() => void child.kill());
    await once(child.stdout, "data");
    return child;
  }
  const listed = async () => (await pi.call("bash_tasks")).text;
  const shows = (words) => until(async () => (await listed()).includes(words), `the list to say ${words}`);
  /** Starts a server, and a command after it. */
  async function start(command, more) {
    const [server, after] = await pi.run([
      bash(command, { name: "new", ...more }),
      bash("echo ran", { after: ["new"] }),
    ]);
    // The start has not run into its time limit.
    expect(server.text).not.toContain("30 s");
    return { text: server.text, ports: server.data?.ports, after: after.text };
  }
  return { home, pi, port, serve: `node serve.cjs ${port}`, outside, listed, shows, start };
}

describe.for(isLinux ? ["linux", "macos"] : ["macos"])("on %s", (host) => {
  test("a server that moves off a taken port is not ready, and the holder is named as a task", async () => {
    const { pi, home, port, serve, start, listed } = await setUp(host);
    await pi.call("bash", { command: serve, name: "old", ready: port });
    const { text, after } = await start(`MOVE=1 ${serve}`, { ready: port });
    const cause = `not ready: port ${port} is held by task bg-1 (old) in ${home.cwd}`;
    for (const said of [text, after, await listed()]) expect(said).toContain(cause);
    expect([after.includes("dependency failed"), pi.notices()]).toEqual([true, []]);
  });

  test("a server that has yet to bind names a stranger by pid and command, and is ready once it binds", async () => {
    const { pi, home, port, serve, outside, start, shows, listed } = await setUp(host);
    const old = await outside();
    const { text, after } = await start(`${gate()}; ${serve}`, { ready: `http://localhost:${port}/` });
    expect(text).toContain(`held by pid ${old.pid} (${home.root}/node serve.cjs ${port}) in ${home.cwd}`);
    expect(after).toContain("dependency failed");
    await once(old.kill() && old, "exit");
    open(home);
    await shows(`listening on port ${port}`);
    await until(async () => !(await listed()).includes("not ready"), "the cause to go");
    expect((await pi.call("bash", { command: "echo ran", after: ["new"] })).text).toBe("ran\n");
    await pi.notice(/is listening again/);
  });

  test("a crash under a supervisor names another session's task", async () => {
    const { home, port, serve, start } = await setUp(host);
    mkdirSync(join(home.cwd, "other"));
    const other = await usePi({ home });
    await other.call("bash", { command: `node ../serve.cjs ${port}`, cwd: "other", name: "api", ready: port });
    const { text, after } = await start(`${serve}; sleep 300`, { ready: port });
    expect(text).toContain(`held by another session's task bg-1 (api) in ${home.cwd}/other`);
    expect([text, after]).toEqual([
      expect.stringContaining("EADDRINUSE"),
      expect.stringContaining("dependency failed"),
    ]);
  });

  test("a printed URL does not count if an old server answers there", async () => {
    const { port, outside, start } = await setUp(host);
    const old = await outside();
    const { text, after } = await start(`echo Local: http://localhost:${port}/; sleep 300`, { server: true });
    expect([text, after]).toEqual([expect.stringContaining(`pid ${old.pid}`), expect.stringContaining("not ready")]);
  });

  test("a container runtime's port counts though it was open before, also after a restart", async () => {
    const { pi, port, outside, start } = await setUp(host);
    await outside("docker-proxy");
    expect(await start("sleep 300", { ready: port })).toMatchObject({ ports: [port], after: "ran\n" });
    const restarted = await pi.call("bash_kill", { id: "new", restart: true });
    expect(restarted.text).toContain(`is running, listening on port ${port}.`);
  });

  test("a restart is not in its own way", async () => {
    const { pi, port, serve, start } = await setUp(host);
    await start(`trap 'sleep 0.5' EXIT; ${serve}`, { ready: port });
    const restarted = await pi.call("bash_kill", { id: "new", restart: true });
    expect(restarted.text).toContain(`is running, listening on port ${port}.`);
  });

  test("the crash of a second server in one task is told, with its error", async () => {
    const { pi, home, port, serve, start, shows } = await setUp(host);
    const second = await freePort();
    await start(`${serve} & ${gate()}; node serve.cjs ${second}; wait`, { server: true });
    open(home);
    await shows(`${second}`.concat(second > port ? " |" : ", "));
    open(home, `crash-${second}`);
    await shows(`listening on port ${port}, not listening on port ${second}`);
    await pi.notice(new RegExp(`stopped listening on port ${second}.*boom on ${second}`, "s"));
  });

  test("a command that first reads its stdin says so, and goes on at its end", async () => {
    const { pi, port, serve, start, shows } = await setUp(host);
    const { text } = await start(`cat >/dev/null; ${serve}`, { server: true });
    expect(text).toMatch(/only reading its stdin.*bash_send eof/s);
    await pi.call("bash_send", { id: "new", eof: true });
    await shows(`running, listening on port ${port} |`);
  });

  test("a server whose folder is deleted says so, until it is back", async () => {
    const { pi, home, port, start, shows } = await setUp(host, ({ cwd }) => mkdirSync(join(cwd, "site")));
    const site = join(home.cwd, "site");
    await start(`cd site && node ../serve.cjs ${port}`, { server: true });
    rmSync(site, { recursive: true });
    await shows(`its folder ${site} no longer exists`);
    await pi.notice(/no longer exists/);
    expect((await pi.call("bash", { command: "true", after: ["new"] })).text).toContain("dependency failed");
    mkdirSync(site);
    await shows(`running, listening on port ${port} |`);
  });
});

test("a server that dies of a taken port names the holder", async () => {
  const { port, serve, outside, start } = await setUp();
  const old = await outside();
  expect((await start(serve, { ready: port })).text).toMatch(
    new RegExp(`exited \\(code 1\\).*held by pid ${old.pid}`, "s"),
  );
});

test("an old container's port does not count for a server that has moved off it", async () => {
  const { port, serve, outside, start } = await setUp();
  await outside("docker-proxy");
  expect((await start(`MOVE=1 ${serve}`, { ready: port })).text).toMatch(/not ready.*docker-proxy/);
});

test("an old server with the same port on another address keeps ours from being ready", async () => {
  const { port, serve, outside, start } = await setUp();
  const old = await outside();
  expect((await start(`HOST=127.0.0.2 ${serve}`, { ready: port })).text).toContain(`held by pid ${old.pid}`);
});

test("a port that opens after the start counts, unless it is another task's", async () => {
  const { pi, home, port, outside, start } = await setUp();
  const starting = start("touch begun; sleep 300", { ready: port });
  await created(home, "begun");
  await outside();
  expect(await starting).toMatchObject({ ports: [port], after: "ran\n" });

  const next = await freePort();
  const [, waiting] = await pi.run([
    bash(`${gate()}; node serve.cjs ${next}`, { background: true, name: "rival" }),
    bash("touch go; sleep 300", { ready: next }),
  ]);
  expect(waiting.text).toContain("(rival)");
});

test("a start in the background that is not ready is told", async () => {
  const { pi, port, outside } = await setUp();
  await outside();
  await pi.run([background("true"), background("sleep 300", { ready: port, after: ["bg-1"] })]);
  await pi.notice(/bg-2 is not ready: port \d+ is held by pid/);
});

test.for([401, 500])("a URL that answers %i says so, and is ready once it answers well", async (status) => {
  const { home, port, serve, start, shows } = await setUp();
  const { text, after } = await start(`${serve} ${status}`, { ready: `http://127.0.0.1:${port}/` });
  for (const said of [text, after]) expect(said).toContain(`not ready: its ready URL answers ${status}`);
  open(home, "mended");
  await shows(`running, listening on port ${port} |`);
});

test("a URL that answers 503 is waited for, and the list says why", async () => {
  const { pi, home, port, serve, shows } = await setUp();
  await pi.run([
    background("true"),
    background(`${serve} 503`, { ready: `http://127.0.0.1:${port}/`, after: ["bg-1"] }),
    background("touch ran", { after: ["bg-2"] }),
  ]);
  await shows("answers 503");
  open(home, "mended");
  await created(home, "ran");
});

test.runIf(isLinux).for(["read -r line", `node -e 'process.stdin.resume()'`, `python3 -c 'input()'`])(
  "%s is seen to read its stdin",
  async (command) => {
    const { start } = await setUp();
    expect((await start(`${command}; :`, { server: true })).text).toContain("only reading its stdin");
  },
);

test("a reloader that waits for a key after its server's crash is not blamed on its stdin", async () => {
  const { start } = await setUp();
  const { text } = await start(`(sleep 2.5; node -e 'require("nope")') </dev/null & read -r line`, { server: true });
  expect(text).toMatch(/shows a failure and is not listening.*Cannot find module 'nope'/s);
});

describe.runIf(isLinux)("on macos", () => {
  test.for([
    ["hangs", "exec sleep 300"],
    ["is missing", "echo 'lsof: not found' >&2; exit 127"],
  ])("where lsof %s, a port is ready by connecting, but not an old server's", async ([, script]) => {
    const { pi, port, serve, start } = await setUp("macos", (home) => replaceSystemTool(home, "lsof", script));
    expect(await start(serve, { ready: port })).toMatchObject({
      text: expect.stringContaining(`listening on port ${port}.`),
      after: "ran\n",
    });
    const second = await pi.call("bash", { command: "sleep 300", ready: port });
    expect(second.text).toContain(`port ${port} is held by another process`);
  });

  test("the system's ps is used, and not one that comes first on the PATH", async () => {
    const { pi } = await setUp("macos", (home) =>
      replaceTool(home, "ps", "echo 'ps: time: requires entitlement' >&2; exit 1"),
    );
    const [, sent] = await pi.run([
      bash("sleep 300", { background: true }),
      ["bash_send", { id: "bg-1", signal: "STOP" }],
    ]);
    expect(sent.text).toContain("suspended");
  });
});
