import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { background, bash, open } from "../support/core-helpers.ts";
import { freePort } from "../support/free-port.ts";
import type { Call } from "../support/model.ts";
import { piBgIn } from "../support/pi-bg.ts";
import { counted, family, node, sharedPi } from "./support/windows.ts";

const shared = sharedPi();

const server = (port: number, whenUp = "") => `const { createServer } = await import("node:http");
const server = createServer((_request, response) => response.end()).listen(${port}, "127.0.0.1", () => { ${whenUp} });`;

test("a stack starts in order, by a URL that must answer and by one that is printed", async () => {
  const { pi, home } = shared;
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/`;
  mkdirSync(join(home.cwd, "web app"));
  const announce = 'console.log("Local: http://localhost:" + server.address().port + "/")';
  const web = node(home, "web", `await fetch("${url}"); ${server(0, announce)}`).replace("web.mjs", "../web.mjs");
  // As Git Bash spells it.
  const cwd = `/${home.cwd[0].toLowerCase()}${home.cwd.slice(2).replaceAll("\\", "/")}/web app`;
  const [, front, , never] = await pi.run([
    background(node(home, "api", server(port)), { name: "api", ready: url }),
    bash(web, { name: "web", server: true, after: ["api"], cwd }),
    background("exit 2", { name: "migrate" }),
    bash("echo never", { after: ["migrate"] }),
  ]);
  assert.match(front.text, new RegExp(`listening on port ${/localhost:(\d+)/.exec(front.text)?.[1]}`));
  assert.match(never.text, /dependency failed/);
  assert.deepEqual((await pi.call("bash_output", { id: "api" })).data.state, "running");
  await pi.command("/bg kill all");
  await Promise.all([counted(home, "api", 0), counted(home, "web", 0)]);
});

test("a watcher gives a fresh verdict after each edit", async () => {
  const { pi, home } = shared;
  writeFileSync(join(home.cwd, "a.txt"), "good");
  const source = `let last;
for (;; await sleep(50)) {
  const text = fs.readFileSync("a.txt", "utf8");
  if (text === last || !text) continue;
  console.log(last ? "File change detected. Starting incremental compilation...\\r" : "Starting compilation in watch mode...\\r");
  last = text;
  if (text === "bad") console.log("a.ts(1,14): error TS2322: Type 'number' is not assignable to type 'string'.\\r");
  console.log((text === "bad" ? "Found 1 error." : "Found 0 errors.") + " Watching for file changes.\\r");
}`;
  const edit = (content: string): Call[] => [
    ["write", { path: "a.txt", content }],
    ["bash_output", { id: "types", wait: 60 }],
  ];
  const [, , red, , green] = await pi.run([
    bash(node(home, "types", source), { watcher: true, name: "types" }),
    edit("bad"),
    edit("good"),
    ["bash_kill", { id: "types" }],
  ]);
  assert.deepEqual(red.data.round, { number: 2, verdict: "failed", fresh: true });
  assert.match(red.text, /TS2322/);
  assert.deepEqual(green.data.round, { number: 3, verdict: "passed", fresh: true });
});

test("pi-bg lists, reads, waits for and kills a Pi's tasks and detached ones", async () => {
  const { pi, home } = shared;
  const piBg = piBgIn(home);
  await pi.run([
    bash(family(home, "own"), { name: "own", waitFor: "child up" }),
    bash(family(home, "apart"), { name: "apart", waitFor: "child up", detach: true }),
    background(node(home, "job", 'await gate("go"); console.log("\\x1b[32mdone\\x1b[0m"); process.exitCode = 6'), {
      name: "job",
    }),
  ]);
  const listed = JSON.parse((await piBg("ls", "--json")).stdout).map(({ name, state }) => `${name} ${state}`);
  assert.deepEqual(listed.sort(), ["apart running", "job running", "own running"]);

  const [waiting, following] = [piBg("wait", "job"), piBg("logs", "-f", "job")];
  open(home);
  assert.equal((await waiting).code, 6);
  assert.match((await following).stdout, /^done$/m);
  for (const name of ["own", "apart"]) {
    assert.match((await piBg("kill", name)).stdout, /stopped after/);
    await counted(home, name, 0);
    await pi.notice(new RegExp(`\\(${name}\\) killed \\(killed by user\\)`));
  }
});
