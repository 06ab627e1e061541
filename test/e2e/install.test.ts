import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { body, finish, startCli } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { type Home, PROJECT } from "../support/home.ts";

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
  const script = 'console.log(typeof (await import("pi-bg-streams/streams")).tailFile)';
  expect(await run(prefix, process.execPath, "--input-type=module", "-e", script)).toBe("function");
  const schema = readFileSync(join(prefix, "node_modules/pi-bg-streams/settings.schema.json"), "utf8");
  expect(JSON.stringify(JSON.parse(schema))).toContain('"promoteAfterSeconds"');
});

test("a git URL installs and works with no build step", SLOW, async () => {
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
});
