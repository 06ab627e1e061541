// Verdicts and order against real files, git and watchers.
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, created, gate } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { useProject } from "../support/programs.ts";
import { until } from "../support/until.ts";

const WAIT = ["bash_output", { id: "w", wait: 60 }];
const GOOD = "export const a: number = 1;\n";
const roundOf = ({ data: { round } }) => [round.verdict, round.fresh];

test.each(["a repository", "a plain folder"])(
  "in %s, a change is a file that changed, and what tsc emits is none",
  async (kind) => {
    const home = await useProject({
      "tsconfig.json": '{ "compilerOptions": { "types": [], "lib": ["es5"] } }',
      "a.ts": GOOD,
    });
    if (kind === "a repository")
      execFileSync("sh", ["-c", "git init -q && git add ."], { cwd: home.cwd, env: home.env });
    const pi = await usePi({ home });
    const [, , unchanged, , refused, , red, read, , ran] = await pi.run(
      [
        bash("tsc --watch", { watcher: true, name: "w" }),
        bash("ls"),
        WAIT,
        [bash("sed -i s/number/string/ a.ts"), bash("touch deployed", { after: ["w"] })],
        bash("true"),
        WAIT,
        ["bash_output", { id: "w" }],
        [bash("sleep 4; sed -i s/string/number/ a.ts", { name: "fix" }), bash("echo ran", { after: ["w", "fix"] })],
      ],
      200_000,
    );
    expect([unchanged, red, read].map(roundOf)).toEqual([
      ["passed", true],
      ["failed", true],
      ["failed", true],
    ]);
    expect([refused.text, ran.text]).toEqual([expect.stringContaining("bg-1 (w) failed its round"), "ran\n"]);
    expect([existsSync(join(home.cwd, "a.js")), existsSync(join(home.cwd, "deployed"))]).toEqual([true, false]);
  },
);

test("a watcher that stops watching gives no fresh pass, also for a deleted file", async () => {
  const twice = `const fs = require("fs");
    const run = () => console.log("File change detected.\\nFound 0 errors. Watching for file changes.");
    const watch = fs.watch("a", () => { watch.close(); run(); });
    run(); setInterval(() => {}, 1000);`;
  const pi = await usePi({ home: await useProject({ "w.cjs": twice, a: "", b: "" }) });
  const [, , lost, , deleted] = await pi.run([
    bash("node w.cjs", { watcher: true, name: "w" }),
    bash("echo good >a; sleep 2; echo bad >a"),
    WAIT,
    bash("rm b"),
    WAIT,
  ]);
  expect([lost, deleted].map(roundOf)).toEqual([
    ["passed", false],
    ["passed", false],
  ]);
  expect(lost.text).toContain("no rebuild since a changed");
});

test("after a watcher that ignores changes, a command is told of an edit, and held back by a rename", async () => {
  const once = 'console.log("Found 0 errors. Watching for file changes."); setInterval(() => {}, 1000);';
  const home = await useProject({ "w.cjs": once, "a.ts": GOOD, "main.ts": 'import { a } from "./a.js";\n' });
  execFileSync("sh", ["-c", "git init -q && git add ."], { cwd: home.cwd, env: home.env });
  const pi = await usePi({ home });
  const smoke = bash("echo ran", { after: ["w"] });
  const [, before, , edited, , renamed, , mended] = await pi.run([
    bash("node w.cjs", { watcher: true, name: "w" }),
    smoke,
    bash("echo >>a.ts"),
    smoke,
    bash("git mv a.ts b.ts"),
    smoke,
    bash("sed -i s/a.js/b.js/ main.ts"),
    smoke,
  ]);
  expect([before.text, edited.text, renamed.text, mended.text]).toEqual([
    "ran\n",
    expect.stringMatching(/^ran\n+When it started, w had not run since a\.ts changed\.$/),
    expect.stringMatching(/dependency failed.*no rebuild since a\.ts was removed\. main\.ts still imports it$/),
    expect.stringMatching(/^ran\n/),
  ]);
});

test("a watcher that runs for a renamed folder gives a fresh verdict", async () => {
  const once = `const run = () => console.log("File change detected.\\nFound 0 errors. Watching for file changes.");
    const watch = require("fs").watch("src", () => { watch.close(); setTimeout(run, 300); });
    setInterval(() => {}, 1000);
    run();`;
  const pi = await usePi({ home: await useProject({ "w.cjs": once, "src/lib/deep/a.ts": GOOD }) });
  const [, , , verdict] = await pi.run([
    bash("node w.cjs", { watcher: true, name: "w" }),
    WAIT,
    // The command outlasts the run, so the files are first looked at after it.
    bash("mv src/lib src/core; sleep 2"),
    WAIT,
  ]);
  expect(verdict.data.round).toEqual({ number: 2, verdict: "passed", fresh: true });
});

test("tests that a compiler starts after its pass decide the round, though they sleep in silence", async () => {
  const compiler = `const run = () => {
      console.log("File change detected. Starting compilation...");
      setTimeout(() => {
        console.log("Found 0 errors. Watching for file changes.");
        setTimeout(() => require("child_process").fork("check.cjs"), 50);
      }, 300);
    };
    let due;
    require("fs").watch("a", () => { clearTimeout(due); due = setTimeout(run, 100); });
    run();`;
  const check = `const result = require("fs").readFileSync("a", "utf8").trim();
    setTimeout(() => console.log("Tests: 1 " + result + ", 1 total"), 3000);`;
  const pi = await usePi({ home: await useProject({ "w.cjs": compiler, "check.cjs": check, a: "failed" }) });
  const [, first, , mended, , broken] = await pi.run([
    bash("node w.cjs", { watcher: true, name: "w" }),
    WAIT,
    bash("echo passed >a"),
    WAIT,
    bash("echo failed >a"),
    WAIT,
  ]);
  expect([first, mended, broken].map(({ text }) => /round \d \w+/.exec(text)?.[0])).toEqual([
    "round 1 failed",
    "round 2 passed",
    "round 3 failed",
  ]);
});

/** A reloader that keeps the port, as uvicorn's does, and runs `app.cjs` as its worker. */
const RELOADER = `const { fork } = require("child_process");
  const server = require("net").createServer().listen(0, "127.0.0.1", start);
  let worker, due;
  function start() { worker = fork("app.cjs"); }
  require("fs").watch("app.cjs", () => { clearTimeout(due); due = setTimeout(() => {
    console.log("Detected changes in app.cjs. Reloading..."); worker.kill(); start(); }, 100); });`;
const APP = 'console.log("Application startup complete."); setInterval(() => {}, 1000);\n';

test("a crash behind a port that stays open is told, with no watcher flag, and nothing runs after it", async () => {
  const pi = await usePi({ home: await useProject({ "serve.cjs": RELOADER, "app.cjs": APP }) });
  await pi.run([
    bash("node serve.cjs", { server: true, name: "w" }),
    ["bash_output", { id: "w", waitFor: "never", wait: 3 }],
  ]);
  await pi.run([["write", { path: "app.cjs", content: 'require("nope");\n' }]]);
  await pi.notice(/round 2 failed.*Cannot find module 'nope'.*crashed, though port \d+ is still open/s);
  expect((await pi.call("bash", { command: "echo ran", after: ["w"] })).text).toContain("dependency failed");
});

/** Its child shares the port, and ends once the file `end.log` is there. */
const sharedPort = (server) => `import os, socket, time
port = socket.create_server(("127.0.0.1", 0))
port.settimeout(0.05)
isChild = os.fork() == 0
if isChild: print("Application startup complete.", flush=True)
while not (isChild and os.path.exists("end.log")):
    try: port.accept()[0].close() if isChild == ${server === "child" ? "True" : "False"} else time.sleep(0.05)
    except OSError: pass
os._exit(1)
`;

test("a worker that dies without a word behind its reloader's port is told, unlike a server's helper", async () => {
  const home = await useProject({ "child.py": sharedPort("child"), "parent.py": sharedPort("parent") });
  const pi = await usePi({ home });
  await pi.run(["child", "parent"].map((name) => bash(`python3 ${name}.py --reload`, { server: true, name })));
  const ask = async () => (await pi.call("bash_output", { id: "child|parent", wait: 60 })).data.tasks;
  const areFresh = async () => (await ask()).map(({ round }) => round.verdict === "passed" && round.fresh);
  expect(await areFresh()).toEqual([true, true]);
  writeFileSync(join(home.cwd, "end.log"), "");
  await until(async () => (await pi.call("bash_tasks")).text.includes("its worker has died"), "the worker's death");
  expect((await pi.call("bash", { command: "echo ran", after: ["child"] })).text).toContain("its worker has died");
  expect((await pi.call("bash", { command: "echo ran", after: ["parent"] })).text).toBe("ran\n");
  expect((await areFresh())[0]).toBe(false);
});

test("an old crash in a detached server's log does not fail what comes after it", async () => {
  const home = await useHome();
  const server = `console.log("Error: boom\\n    at a.js:1:1");
    setTimeout(() => require("net").createServer().listen(0, "127.0.0.1", () => require("fs").writeFileSync("up", "")), 4000);`;
  writeFileSync(join(home.cwd, "s.cjs"), server);
  const first = await usePi({ home });
  await first.call("bash", { command: "node s.cjs", server: true, detach: true, name: "db" });
  await created(home, "up");
  const second = await usePi({ home });
  expect((await second.call("bash", { command: "echo ran", after: ["db"] })).text).toBe("ran\n");
});

test("a command that names a server's port meets it after its reload", async () => {
  const server = (answer) => `require("http").createServer((_, response) => response.end("${answer}"))
    .listen(process.env.PORT, "127.0.0.1", () => console.log("listening on port", process.env.PORT));`;
  const pi = await usePi({ home: await useProject({ "a.cjs": server("old") }) });
  const { data } = await pi.call("bash", { command: "node --watch a.cjs", name: "api", ready: "$PORT" });
  const get = bash(`node -e 'fetch("http://127.0.0.1:${data.ports[0]}").then((r) => r.text()).then(console.log)'`);
  expect((await pi.run([[["write", { path: "a.cjs", content: server("new") }], get]]))[1].text).toBe("new\n");
});

test("a verdict waits for an earlier command of its response that is itself waiting for a kill", async () => {
  const pi = await usePi();
  const verdict = `[ -e broken ] && echo "Found 1 error. Watching for file changes." || echo "Found 0 errors. Watching for file changes."`;
  const build = `echo "Starting compilation..."; ${verdict}`;
  await pi.run([
    bash(`${build}; ${gate("broken")}; ${build}; sleep 600`, { watcher: true, name: "types" }),
    bash("trap 'sleep 1; exit' TERM; echo up; sleep 600 & wait", { waitFor: "up", name: "slow" }),
  ]);
  const [, , answer] = await pi.run([
    [["bash_kill", { id: "slow" }], bash(": >broken"), ["bash_output", { id: "types", wait: 30 }]],
  ]);
  expect(answer.data.round).toMatchObject({ verdict: "failed", fresh: true });
});
