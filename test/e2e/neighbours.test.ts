// Other extensions' rules, and hosts that embed Pi.
import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import {
  background,
  bash,
  created,
  footerShows,
  gate,
  open,
  running,
  runs,
  writeExtension,
} from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { until } from "../support/until.ts";

test("a gate's terminate ends the run though a notice is due, and the notice goes with the next prompt", async () => {
  const home = await useHome();
  const source = `pi.on("tool_call", async ({ input }) => {
    if (input.command !== "forbidden") return;
    fs.writeFileSync("go", "");
    while (!fs.existsSync("decide")) await new Promise((resolve) => setTimeout(resolve, 20));
    return { block: true, terminate: true };
  });`;
  const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "gate", source)] });
  const results = await pi.begin([background(gate()), bash("forbidden"), bash("echo overruled")]);
  await created(home, "go");
  await footerShows(pi, 0);
  open(home, "decide");
  expect([(await results()).length, home.model.requests.length]).toEqual([2, 2]);
  await pi.call("bash_tasks");
  expect([pi.notices().length, home.model.requests.length]).toEqual([1, 4]);
});

test("noticeBytes 0 keeps output out of notices of every kind, and leaves tool results whole", async () => {
  const pi = await usePi({ settings: { backgroundBash: { noticeBytes: 0 } } });
  const say = (text) => `printf '${text}' "$(echo SECRET | tr A-Z a-z)"`;
  const listen = `node -e 'const s = require("net").createServer().listen(0, "127.0.0.1"); setInterval(() => require("fs").existsSync("go") && process.exit(), 20)'`;
  await pi.run([
    [
      bash(
        `${say("Found 0 errors %s. Watching for file changes.\\n")}; ${gate()}; ${say("File change detected\\nerror: %s\\nFound 1 error\\n")}; sleep 300`,
        { watcher: true },
      ),
      bash(`${listen}; ${say("Error: %s\\n")}; sleep 300`, { server: true }),
      bash(`${gate()}; ${say("%s? ")}; read answer`, { stdin: "pipe" }),
      background(`${gate()}; ${say("%s\\n")}; sleep 300`, { name: "t" }),
      ["bash_watch", { id: "t", regex: "s.cr", every: 5 }],
      background(`${gate()}; ${say("%s")}`),
      background(`${gate()}; ${say("error: %s")}; exit 1`),
    ],
    ["write", { path: "go", content: "" }],
  ]);
  for (const kind of [
    /round 2 failed/,
    /stopped listening/,
    /waiting for input/,
    /1 match/,
    /running for/,
    /code 0/,
    /code 1/,
  ])
    await pi.notice(kind);
  expect(pi.notices().filter(({ text }) => text.includes("secret"))).toEqual([]);
  expect((await pi.call("bash_output", { id: "bg-1", wait: 30 })).text).toContain("error: secret");
});

test("another extension's message neither promotes a command nor ends a wait", async () => {
  const home = await useHome();
  const source = `pi.registerCommand("say", { handler: async () => pi.sendUserMessage("from an extension", { deliverAs: "steer" }) });`;
  const pi = await usePi({ home, extensions: [PROJECT, writeExtension(home, "sayer", source)] });
  const results = await pi.begin([
    [background(gate(), { name: "t" }), ["bash_output", { id: "t", wait: 60 }], bash(`${gate()}; echo done`)],
  ]);
  await pi.event((event) => event.widgetKey === "bg-hint" && event.widgetLines);
  await pi.command("/say");
  await pi.event((event) => event.type === "queue_update" && event.steering.length > 0);
  open(home);
  const [, waited, foreground] = await results();
  expect([waited.data.state, foreground.text]).toEqual(["exited", "done\n"]);
});

test("an SDK host's dispose() ends that session's tasks, and no other's", async () => {
  const home = await useHome();
  const host = `
    import { existsSync } from "node:fs";
    import { createAgentSession, DefaultResourceLoader, getAgentDir, SessionManager } from ${JSON.stringify(import.meta.resolve("@earendil-works/pi-coding-agent"))};
    async function start(command) {
      const resourceLoader = new DefaultResourceLoader({ cwd: process.cwd(), agentDir: getAgentDir(), additionalExtensionPaths: [${JSON.stringify(PROJECT)}] });
      await resourceLoader.reload();
      const { session } = await createAgentSession({ resourceLoader, sessionManager: SessionManager.inMemory() });
      await session.bindExtensions({ mode: "rpc" });
      await session.prompt(JSON.stringify([["bash", { command, background: true }]]));
      return session;
    }
    const [first] = [await start("trap '' TERM; sleep 301"), await start("sleep 302")];
    while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20));
    first.dispose();
    setInterval(() => {}, 1000);`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", host], {
    cwd: home.cwd,
    env: home.env,
    stdio: ["ignore", "ignore", "inherit"],
  });
  await until(() => runs(home, "sleep 302"), "both tasks to start", 80_000);
  await running(home, "sleep 301");
  open(home);
  await until(() => !runs(home, "sleep 301"), "the disposed session's task to end");
  expect([runs(home, "sleep 302"), child.exitCode]).toEqual([true, null]);
});
