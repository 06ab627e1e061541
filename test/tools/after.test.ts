// Starting in order, through the tools.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";
import { fakeWatcher } from "../support/fake-watchers.ts";

function stack() {
  const world = fakeTools({ files: ["api.ts", "web.ts", "README.md"] });
  const start = (name, args = {}, meanwhile = undefined) =>
    world.call("bash", { command: name, name, background: true, ...args }, meanwhile);
  return {
    ...world,
    start,
    serve: (name) => start(name, { server: true }, () => world.command(name).ports.push(80)),
    async line(name) {
      await world.pass(5000);
      const { text } = await world.call("bash_tasks");
      return text.split("\n").findLast((line) => line.includes(`(${name}) |`));
    },
  };
}

test.each([
  [true, false],
  [false, true],
])("a command after a watcher waits for its verdict on a command's change (breaking: %s)", async (breaks, runs) => {
  const { change, verdict, runsAfter } = await fakeWatcher();
  await change("sed", !breaks).then(verdict);
  await change("sed", breaks);
  expect(await runsAfter()).toBe(runs);
});

test.each([0, 1])("it never runs if a server that was ready exits with %i while a job runs", async (code) => {
  const { start, serve, command, line, pass } = stack();
  await serve("db");
  await start("build");
  await start("deploy", { after: ["db", "build"] });
  expect(await line("deploy")).toContain("waiting for build to end");
  command("db").exit(code);
  await pass(100);
  command("build").exit(0);
  expect(await line("deploy")).toContain("killed (dependency failed), bg-1 (db)");
});

test("it follows a restart of what it waits for", async () => {
  const { start, call, command, line } = stack();
  await start("build");
  await start("deploy", { after: ["build"] });
  await call("bash_kill", { id: "build", restart: true });
  expect(await line("deploy")).toContain("waiting for build to end");
  command("build").exit(0);
  expect(await line("deploy")).toContain("| running");
});

test("it waits again for a job that had succeeded, and is restarted", async () => {
  const { start, call, command, line, pass } = stack();
  for (const name of ["seed", "build"]) await start(name);
  await start("deploy", { after: ["seed", "build"] });
  command("seed").exit(0);
  await pass(100);
  await call("bash_kill", { id: "seed", restart: true });
  command("build").exit(0);
  expect(await line("deploy")).toContain("waiting for seed to end");
});

test("tasks that would wait for each other are refused", async () => {
  const { begin, settle, engine, pass } = stack();
  const start = (name, other) => begin("bash", { command: name, name, background: true, after: [other] });
  const results = await settle(Promise.all([start("a", "b"), start("b", "a")]));
  await pass(1000);
  expect(results[0].isError).toBe(true);
  expect(engine.tasks.running).toEqual([]);
});

test("a server that reloads is waited for, though it was not called a watcher", async () => {
  const { start, call, command, edit, scheduler, engine, pass } = stack();
  const listen = (port) => {
    command("api").ports = [port];
    command("api").print(`listening on :${port}\n`);
  };
  await start("api", { server: true }, () => listen(80));
  await pass(5000);
  command("api").print("listening on :80\n");
  await pass(5000);
  await edit("api.ts");
  scheduler.schedule(() => command("api").print("Restarting...\n"), 500);
  scheduler.schedule(() => listen(80), 1500);
  await start("curl", { after: ["api"] });
  expect((await call("bash_output", { id: "api", waitFor: "listening on" })).ms).toBe(1500);
  expect(engine.tasks.get("curl").facts.hasRun).toBe(false);
  await pass(5000);
  expect(engine.tasks.get("curl").facts.hasRun).toBe(true);
});

test("a worker with no port is no longer red once it has recovered from a crash", async () => {
  const { start, command, line } = stack();
  await start("worker", { server: true }, () => command("worker").print("Error: boom\n    at a.js:1:1\n"));
  expect(await line("worker")).toContain("not listening");
  command("worker").print("worker up, polling the queue\n");
  expect(await line("worker")).toContain("| running |");
});

test("an error that a reloaded server logs for one request leaves its verdict, and starts no turn", async () => {
  const { call, command, edit, pass, hear } = stack();
  await call("bash", { command: "tsx watch api.ts", name: "api", server: true }, () => {
    command("api").ports = [80];
    command("api").print("listening on :80\n");
  });
  await pass(5000);
  await edit("api.ts");
  for (const text of [
    "Restarting...\n",
    "listening on :80\n",
    "GET /?sku=tea 200\n",
    "RangeError: no such item\n    at find (a.ts:6:21)\n",
    "GET /?sku=tea 200\n",
  ]) {
    command("api").print(text);
    await pass(1500);
  }
  await pass(5000);
  expect(hear()).toMatchObject([{ event: "bg-1 (api) logged an error, and goes on serving", held: true }]);
  const { text, data } = await call("bash_output", { id: "api", wait: 60 });
  expect([data.round, text]).toEqual([
    { number: 2, verdict: "passed", fresh: true },
    expect.not.stringContaining("crashed"),
  ]);
});

test("a server's line of progress under a heading is no menu", async () => {
  const { start, command } = stack();
  const { text } = await start("web", { server: true }, () => {
    command("web").print("- Experiments (use with caution):\n  ⨯ upgrade\n○ Compiling / ...\n");
    command("web").ports.push(80);
  });
  expect(text).not.toContain("waiting for input");
});

test("a failure that a server is still printing holds back a verdict, and what comes after the server", async () => {
  const { call, start, command, edit, pass, engine } = stack();
  await start("web", { command: "web dev", server: true }, () => {
    command().print("ready in 300 ms\n");
    command().ports.push(80);
  });
  const web = command();
  await pass(5000);
  await edit("api.ts");
  web.print("page reload api.ts\n");
  await pass(5000);
  web.print("Internal server error: Transform failed with 1 error:\n");
  await pass(200);
  await start("deploy", { after: ["web"] });
  const { data } = await call("bash_output", { id: "web", wait: 30 });
  expect(data.round).toMatchObject({ verdict: "failed", fresh: true });
  expect(engine.tasks.get("deploy").facts.hasRun).toBe(false);
});

test.each([2000, 3000, 4000, 5000, 6000])(
  "a server that is back after %i ms is not called down by a slow look that began before",
  async (backMs) => {
    const { start, command, scheduler, engine, pass } = stack();
    const listen = () => {
      command().ports = [80];
      command().print("Restarting...\nlistening on :80\n");
    };
    await start("api", { command: "api --watch", server: true }, listen);
    await pass(5000);
    const { activity } = command();
    command().activity = () => new Promise((resolve) => scheduler.schedule(() => resolve(activity()), 1200));
    command().ports = [];
    let isFalselyDown = false;
    engine.tasks.get("api").states.subscribe(({ outage, outageRound }) => {
      isFalselyDown ||= outage !== undefined && outageRound.number > 1;
    });
    scheduler.schedule(listen, backMs);
    await pass(20_000);
    expect([isFalselyDown, engine.tasks.get("api").facts.standing.outage]).toEqual([false, undefined]);
  },
);

test("a server that has gone down has no fresh pass", async () => {
  const { call, start, command, pass } = stack();
  await start("api", { command: "api --watch", server: true }, () => {
    command().ports = [80];
    command().print("listening on :80\n");
  });
  await pass(5000);
  command().ports = [];
  await pass(20_000);
  const { text, data } = await call("bash_output", { id: "api", wait: 10 });
  expect([text, data.round.fresh]).toEqual(["bg-1 (api): running. It is not listening. Round 1 had passed.", false]);
});

test("vitest's first run is waited for while its tests sleep, and a rerun of one file says so", async () => {
  const { call, command, scheduler, edit } = stack();
  const totals = (files) =>
    ` Test Files  ${files} passed (${files})\n      Tests  3 passed (3)\n PASS  Waiting for file changes...\n`;
  const { text } = await call("bash", { command: "vitest", watcher: true }, () => {
    command().print("\n DEV  v5.1.2 /shop\n\n");
    scheduler.schedule(() => command().print(totals(2)), 12_000);
  });
  expect(text).toContain("round 1 passed: Tests");
  await edit("api.ts");
  const rerun = await call("bash_output", { id: "bg-1", wait: 10 }, () => {
    scheduler.schedule(() => command().print(" RERUN  api.ts x1\n"), 100);
    scheduler.schedule(() => command().print(totals(1)), 600);
  });
  expect(rerun.text).toContain("round 2 passed (only related test files ran): Tests");
});

test.each([
  ["its command names", "tsx watch api.ts", false],
  ["it restarted for, though a second save hid the first", "npm run dev", true],
])("a server that lets pass a change to a file that %s holds back what comes after it", async (_which, line, hides) => {
  const { start, command, save, edit, pass, engine } = stack();
  await start("api", { command: line, server: true }, () => {
    command().ports = [80];
    command().print("listening on :80\n");
  });
  await pass(5000);
  if (hides) {
    save("api.ts");
    await pass(50);
    command().print("Restarting...\n");
    await pass(500);
    save("api.ts");
    await pass(500);
    command().print("listening on :80\n");
    await pass(10_000);
  }
  await edit("api.ts");
  await start("deploy", { after: ["api"] });
  await pass(20_000);
  expect(engine.tasks.get("deploy").facts).toMatchObject({ hasRun: false, killReason: "dependency failed" });
});

test("each file that a server restarted for within its first round is known to be watched", async () => {
  const { start, command, edit, pass, engine } = stack();
  await start("dev", { command: "turbo run dev", server: true }, () => {
    command().ports = [80, 81];
    command().print("a:dev: \nb:dev: \na:dev: listening on :80\nb:dev: listening on :81\n");
  });
  await edit("api.ts");
  await pass(100);
  command().print("b:dev: 6:20:37 AM [tsx] change in ./api.ts Restarting...\n");
  await edit("web.ts");
  await pass(100);
  command().print("a:dev: 6:20:37 AM [tsx] change in ./web.ts Restarting...\n");
  await pass(400);
  command().print("b:dev: listening on :81\na:dev: listening on :80\n");
  await pass(10_000);
  await edit("api.ts");
  await start("deploy", { after: ["dev"] });
  await pass(20_000);
  expect(engine.tasks.get("deploy").facts).toMatchObject({ hasRun: false, killReason: "dependency failed" });
});

test("a page that breaks just after a server's first request fails its round", async () => {
  const { start, command, edit, pass, call } = stack();
  await start("web", { command: "next dev", server: true }, () => {
    command().ports = [80];
    command().print("✓ Ready in 1417ms\n GET / 200 in 31ms\n");
  });
  await edit("api.ts");
  await pass(60);
  command().print("✓ Compiled in 10ms\n");
  await pass(900);
  command().print(" GET / 500 in 589ms\n");
  expect((await call("bash_output", { id: "web", wait: 30 })).data.round).toMatchObject({ verdict: "failed" });
});

test("a page whose failure is logged before its compile holds back what comes after the server", async () => {
  const { start, command, edit, pass, call, engine } = stack();
  await start("web", { command: "next dev", server: true }, () => {
    command().ports = [80];
    command().print("✓ Ready in 1417ms\n GET / 200 in 31ms\n");
  });
  await pass(10_000);
  await edit("api.ts");
  await pass(1500);
  command().print(" GET /cart 200 in 9ms\n");
  await pass(1000);
  command().print(" GET / 500 in 554ms\n✓ Compiled in 484ms\n");
  await start("deploy", { after: ["web"] });
  await pass(20_000);
  expect(engine.tasks.get("deploy").facts).toMatchObject({ hasRun: false, killReason: "dependency failed" });
  expect((await call("bash_output", { id: "web", wait: 30 })).text).toContain("GET / 500");
});

describe("a server that compiles a change for a request, and does not say so,", () => {
  const answer = (status, path = "/") => ` GET ${path} ${status} in 97ms (next.js: 80ms, application-code: 17ms)\n`;
  const ERROR = "⨯ Error: no total\n    at getServerSideProps (pages/index.js:3:21)\n";

  async function served(first = answer(200)) {
    const world = stack();
    const { start, command, pass, call, engine } = world;
    await start("web", { command: "web dev", server: true }, () => {
      command().ports = [80];
      command().print(`✓ Ready in 1417ms\n${first}`);
    });
    await pass(10_000);
    let deploys = 0;
    return {
      ...world,
      print: (text) => pass(100).then(() => command("web").print(text)),
      verdict: () => call("bash_output", { id: "web", wait: 30 }),
      async runsAfter() {
        const name = `deploy${++deploys}`;
        await start(name, { after: ["web"] });
        await pass(20_000);
        return engine.tasks.get(name).facts.hasRun;
      },
    };
  }

  test.each([
    ["at once", 0, ""],
    ["later", 20_000, ""],
    ["at once, with an error", 0, ERROR],
    ["later, with an error", 20_000, ERROR],
  ])("fails at a 5xx, when asked %s, until the page is served", async (_, ms, error) => {
    const { edit, print, pass, verdict, runsAfter } = await served();
    await edit("web.ts");
    await print(error + answer(500));
    await pass(ms);
    const { text, data } = await verdict();
    expect(data.round).toMatchObject({ verdict: "failed", fresh: true });
    expect(text).toContain(error ? "no total" : "GET / 500");
    expect(await runsAfter()).toBe(false);
    await edit("web.ts");
    await print(answer(500));
    expect(await runsAfter()).toBe(false);
    await edit("web.ts");
    await print(answer(200));
    expect((await verdict()).data.round).toMatchObject({ verdict: "passed", fresh: true });
  });

  test.each(["", "✓ Compiled in 38ms\n"])("dates the failure after the requests before it (%j)", async (compiled) => {
    const { edit, print, runsAfter } = await served();
    await print(answer(200));
    await edit("web.ts");
    await print(answer(500) + compiled);
    expect(await runsAfter()).toBe(false);
  });

  test.each(["", ERROR])("has failed though nobody asks (%j)", async (error) => {
    const { edit, print, pass, engine } = await served();
    await edit("web.ts");
    await print(error + answer(500));
    await pass(5000);
    expect(engine.tasks.get("web").facts.standing).toMatchObject({
      round: { number: 2, verdict: "failed" },
      isFresh: true,
    });
  });

  test("fails if the answer that mended the page was already out of date", async () => {
    const { edit, print, pass, runsAfter } = await served();
    await edit("web.ts");
    await print(answer(500));
    await pass(5000);
    await edit("web.ts");
    await pass(100);
    await edit("web.ts");
    await print(answer(200));
    await pass(2000);
    await print(answer(500));
    expect(await runsAfter()).toBe(false);
  });

  test.each([
    ["a 5xx", [answer(500), ERROR + answer(500)], false],
    ["the page", [answer(200)], true],
  ])("is judged by its answers since the last edit, in any order and timing: %s", (_, answers, runs) => {
    const COMPILED = "✓ Compiled in 27ms\n";
    const pause = fc.constantFrom(10, 60, 200, 400, 1200, 5000);
    const steps = (...kinds) => fc.array(fc.tuple(fc.constantFrom(...kinds), pause), { maxLength: 5 });
    const property = fc.asyncProperty(
      steps("edit", "ask", COMPILED, answer(200), answer(500), ERROR + answer(500)),
      pause,
      steps("ask", COMPILED, ...answers),
      fc.tuple(fc.constantFrom(...answers), pause),
      async (before, gap, since, last) => {
        const { edit, command, pass, call, runsAfter } = await served();
        for (const [step, ms] of [...before, ["edit", gap], ...since, last]) {
          if (step === "edit") await edit("web.ts");
          else if (step === "ask") await call("bash_output", { id: "web" });
          else command("web").print(step);
          await pass(ms);
        }
        expect(await runsAfter()).toBe(runs);
      },
    );
    return fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("fails at a 5xx that comes after the change was found", async () => {
    const { edit, print, verdict, runsAfter } = await served();
    await edit("web.ts");
    await verdict();
    await print(answer(500));
    expect(await runsAfter()).toBe(false);
  });

  test("does not fail for a 5xx from before the change, or of a page that is then served", async () => {
    const { edit, print, pass, runsAfter } = await served();
    await print(answer(500));
    await pass(5000);
    await edit("web.ts");
    expect(await runsAfter()).toBe(true);
    await edit("web.ts");
    await print(answer(500) + answer(200));
    expect(await runsAfter()).toBe(true);
  });

  test.each([
    ["a note", "README.md", ""],
    ["other code", "api.ts", ""],
    ["other code, which it compiles and serves", "api.ts", `✓ Compiled in 9ms\n${answer(200, "/shop")}`],
  ])("holds a command back after an edit to %s, until the page that failed is served", async (_, file, output) => {
    const { edit, print, pass, call, runsAfter } = await served();
    await edit("web.ts");
    await print(answer(500, "/about"));
    await pass(5000);
    await edit(file);
    await print(output);
    expect(await runsAfter()).toBe(false);
    const { text } = await call("bash_output", { id: "deploy1" });
    expect(text).toContain("/about failed, and has not been served since. Request it");
    await print(answer(200, "/about"));
    expect(await runsAfter()).toBe(true);
  });

  test.each([307, 401, 404])("no longer holds a command back for a page that answers %i", async (status) => {
    const { edit, print, pass, runsAfter } = await served();
    await edit("web.ts");
    await print(answer(500, "/about"));
    await pass(5000);
    await edit("web.ts");
    await print("✓ Compiled in 9ms\n");
    await pass(5000);
    await print(answer(status, "/about"));
    await pass(2000);
    expect(await runsAfter()).toBe(true);
  });

  test("is told apart from one that never compiles on request", async () => {
    const { edit, print, runsAfter } = await served("GET / 200\n");
    await edit("web.ts");
    await print("GET /db 500\n");
    expect(await runsAfter()).toBe(true);
  });
});

test.each([
  ["README.md", false],
  ["web.ts", true],
])(
  "a server whose build failed, and that lets an edit to %s pass in silence, may be mended: %s",
  async (file, runs) => {
    const { start, command, edit, pass, engine } = stack();
    await start("web", { command: "web dev", server: true }, () => {
      command().ports = [80];
      command().print("ready in 300 ms\n");
    });
    await pass(10_000);
    await edit("api.ts");
    command("web").print("Compiling...\nFailed to compile.\n");
    await pass(10_000);
    await edit(file);
    command("web").print("GET /logo.svg 200\n");
    await start("deploy", { after: ["web"] });
    await pass(20_000);
    expect(engine.tasks.get("deploy").facts.hasRun).toBe(runs);
  },
);

test("code that changes while a server starts, and that it never runs for, holds back what comes after it", async () => {
  const { start, command, edit, pass, engine } = stack();
  await start("web", { command: "web dev", server: true }, () => {
    command().ports = [80];
    command().print("ready in 300 ms\n");
  });
  await pass(100);
  await edit("web.ts");
  await start("deploy", { after: ["web"] });
  await pass(20_000);
  expect(engine.tasks.get("deploy").facts).toMatchObject({ hasRun: false, killReason: "dependency failed" });
});

test("of two changed files with one name, a server in a shared log restarts for the one in its own folder", async () => {
  const { call, command, edit, pass, engine } = fakeTools({ files: ["a/server.ts", "b/server.ts"] });
  const restart = async (name) => {
    command().print(`${name} dev: 6:20:37 AM [tsx] change in ./server.ts Restarting...\n`);
    await pass(500);
    command().print(`${name} dev: listening on :${name === "a" ? 80 : 81}\n`);
    await pass(10_000);
  };
  await call("bash", { command: "pnpm -r dev", name: "dev", server: true }, () => {
    command().ports = [80, 81];
    command().print("a dev$ tsx watch\nb dev$ tsx watch\na dev: listening on :80\nb dev: listening on :81\n");
  });
  await pass(10_000);
  for (const name of ["b", "a"]) {
    await edit("b/server.ts");
    await edit("a/server.ts");
    await pass(100);
    await restart(name);
  }
  await call("bash", { command: "deploy", name: "deploy", background: true, after: ["dev"] });
  await pass(20_000);
  expect(engine.tasks.get("deploy").facts).toMatchObject({ hasRun: false, killReason: "dependency failed" });
});
