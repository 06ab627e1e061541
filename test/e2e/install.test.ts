import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, globSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { bash, body, finish, gate, open, startCli } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { type Home, PROJECT } from "../support/home.ts";
import { piBgIn } from "../support/pi-bg.ts";

const SLOW = { timeout: 300_000 };
const run = async (cwd: string, file: string, ...args: string[]) =>
  (await promisify(execFile)(file, args, { cwd })).stdout.trim();

/** A home that installs with this machine's npm settings and cache, and a copy of the project's files in it. */
async function homeWithSource() {
  const [userconfig, cache] = await Promise.all(
    ["userconfig", "cache"].map((key) => run(PROJECT, "npm", "config", "get", key)),
  );
  const home = await useHome({
    env: { npm_config_userconfig: userconfig, npm_config_cache: cache, npm_config_prefer_offline: "true" },
  });
  const source = join(home.root, "source");
  const files = await run(PROJECT, "git", "ls-files", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\n")) {
    if (existsSync(join(PROJECT, file))) cpSync(join(PROJECT, file), join(source, file));
  }
  return { home, source };
}

async function installAndUse(home: Home, from: string) {
  const { code, stderr } = await startCli({ ...home, env: { ...home.env, PI_OFFLINE: undefined } }, ["install", from])
    .done;
  expect(code, stderr).toBe(0);
  const pi = await usePi({ home, extensions: [] });
  const { id, notice } = await finish(pi, "echo one; echo two");
  expect(notice).toContain("```\none\ntwo\n```");
  expect(body(await pi.call("bash_output", { id, filter: "^t" }))).toBe("two");
  expect(
    (await pi.call("bash", { command: "test -t 0 && echo terminal", stdin: "pty", waitFor: "terminal" })).data.output,
  ).toContain("terminal");
  expect(pi.notifications()).toEqual([]);
}

test("a packed tarball installs and works, with its settings schema and library", SLOW, async () => {
  const { home, source } = await homeWithSource();
  symlinkSync(join(PROJECT, "node_modules"), join(source, "node_modules"));
  const tarball = (await run(source, "npm", "pack", "--silent")).split("\n").at(-1);
  await installAndUse(home, `npm:pi-bg-streams@file:${join(source, tarball)}`);

  const prefix = join(home.agent, "npm");
  expect(globSync(join(prefix, "node_modules/pi-bg-streams/bundle/extension-*.js"))).toHaveLength(1);
  const script = 'console.log(typeof (await import("pi-bg-streams/streams")).tailFile)';
  expect(await run(prefix, process.execPath, "--input-type=module", "-e", script)).toBe("function");
  const schema = readFileSync(join(prefix, "node_modules/pi-bg-streams/settings.schema.json"), "utf8");
  expect(JSON.stringify(JSON.parse(schema))).toContain('"promoteAfterSeconds"');
});

test("pi-bg works from a global install of the tarball, where Pi's packages are absent", SLOW, async () => {
  const { home, source } = await homeWithSource();
  symlinkSync(join(PROJECT, "node_modules"), join(source, "node_modules"));
  const tarball = (await run(source, "npm", "pack", "--silent")).split("\n").at(-1);
  const prefix = join(home.root, "global");
  await run(home.root, "npm", "install", "--global", "--prefer-offline", "--prefix", prefix, join(source, tarball));
  const installed = readdirSync(join(prefix, "lib/node_modules/pi-bg-streams/node_modules"));
  expect(installed).toContain("rxjs");
  expect(installed).toEqual(expect.not.arrayContaining(["typebox", "@earendil-works", "typescript"]));
  const piBg = piBgIn(home, { bin: [join(prefix, "bin/pi-bg")] });

  const pi = await usePi({ home });
  await pi.run([
    bash("echo ready; sleep 600", { name: "web", waitFor: "ready" }),
    bash(`${gate()}; echo 'error: no disk'; exit 7`, { name: "soak", detach: true }),
  ]);
  expect(JSON.parse((await piBg("ls", "--json")).stdout).map(({ name }) => name)).toEqual(["web", "soak"]);
  expect(await piBg("logs", "web")).toEqual({ code: 0, stdout: "ready\n", stderr: "" });
  expect((await piBg("kill", "web")).code).toBe(0);
  await pi.notice(/bg-1 \(web\) killed \(killed by user\)/);
  await pi.stop();
  open(home);
  expect((await piBg("wait", "soak")).code).toBe(7);
  expect((await piBg("digest", "soak")).stdout).toBe("error: no disk\n");
});

test("a git URL installs, builds its bundle and works", SLOW, async () => {
  const { home, source } = await homeWithSource();
  const git = (...args: string[]) =>
    run(
      source,
      "git",
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@example.com",
      "-c",
      "commit.gpgsign=false",
      ...args,
    );
  await git("init", "--quiet");
  await git("add", ".");
  await git("commit", "--quiet", "--no-verify", "--message", "Copy the project");
  await git("repack", "-adq");
  await git("update-server-info");

  // Git's "dumb" HTTP protocol needs only the repository's files.
  const server = createServer((request, response) => {
    const path = join(source, ".git", new URL(request.url, "http://127.0.0.1").pathname.replace("/owner/repo.git", ""));
    if (existsSync(path)) response.end(readFileSync(path));
    else response.writeHead(404).end();
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  await installAndUse(home, `http://127.0.0.1:${(server.address() as AddressInfo).port}/owner/repo.git`);

  expect(globSync(join(home.agent, "git/**/repo/bundle/extension-*.js"))).toHaveLength(1);
  const [bin] = globSync(join(home.agent, "git/**/repo/src/cli/pi-bg.mjs"));
  expect((await piBgIn(home, { bin: [process.execPath, bin] })("logs", "bg-1")).stdout).toBe("one\ntwo\n");
});
