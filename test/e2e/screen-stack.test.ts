// In a real terminal: the manual's stack with Redis, an API and a worker, and a service that crashes.
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { examplesIn } from "../support/docs.ts";
import { needs, which } from "../support/needs.ts";
import { useProject } from "../support/programs.ts";
import { KEYS, startInTerminal } from "../support/terminal.ts";
import { useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

const REDIS = `import { execFileSync } from "node:child_process";
const redis = (...args) => execFileSync("redis-cli", ["-p", process.env.PORT_DB, ...args]).toString().trim();\n`;
const FILES = {
  Procfile: examplesIn("docs/stack.md", "procfile")[0].code,
  ".env": "WHO=first\n",
  "server.mjs": `${REDIS}import { createServer } from "node:http";
createServer((_, answer) => answer.end(redis("mget", "greeting", "who"))).listen(process.env.PORT, "127.0.0.1");`,
  "worker.mjs": `${REDIS}setInterval(() => { try { console.log("wrote", redis("set", "who", process.env.WHO)); } catch {} }, 300);`,
};

test("the manual's Procfile and its stack setting run in two worktrees at once", async (context) => {
  needs(context, which("redis-server") && which("redis-cli"), "Redis");
  const home = await useProject(FILES);
  const worktree = { ...home, cwd: join(home.root, "worktree") };
  cpSync(home.cwd, worktree.cwd, { recursive: true });
  mkdirSync(join(worktree.cwd, ".pi"));
  writeFileSync(join(worktree.cwd, ".pi/settings.json"), examplesIn("docs/stack.md", "json")[0].code);
  writeFileSync(join(worktree.cwd, ".env"), "WHO=second\n");
  const pis = await Promise.all([useTerminal({ home }), useTerminal({ home: worktree, args: ["--approve"] })]);
  const answerOf = async (pi) => {
    pi.submit("/bg up");
    await pi.see(/Start \d tasks from/);
    pi.press(KEYS.enter);
    await pi.see("wrote OK");
    const [, port] = /● web .* :(\d+)/.exec(await pi.see(/● web .* :\d+/));
    return (await fetch(`http://127.0.0.1:${port}`)).text();
  };
  expect(await Promise.all(pis.map(answerOf))).toEqual(["first", "hello\nsecond"]);
  pis[1].submit("/bg down");
  await pis[1].see(/\(worker\) stopped.*\n.*\(web\) stopped.*\n.*\(db\) stopped/);
});

test("/bg down takes a crashed service's row away", async () => {
  const home = await useProject({ Procfile: `worker: ${waitAt("crash")}; exit 3\n` });
  const pi = await startInTerminal(home);
  pi.submit("/bg up");
  await pi.see("Start 1 task");
  pi.press(KEYS.enter);
  await pi.see("● worker");
  writeFileSync(join(home.cwd, "crash"), "");
  await pi.see("✗ worker");
  pi.submit("/bg down");
  await pi.gone("✗ worker");
});

test("an unticked entry is not started, a crash stays red until it is seen, a name keeps its row, and a quit says what it stopped", async () => {
  const crash = `${waitAt("crash")}; rm crash; echo 'Error: queue is gone'; echo bye; exit 3`;
  const home = await useProject({ Procfile: `worker: ${crash}\ndocs: sleep 601\nclock: sleep 602\n` });
  const pi = await startInTerminal(home, { columns: 80 });
  const crashWorker = () => {
    writeFileSync(join(home.cwd, "crash"), "");
    return pi.see(/ ✗ worker {2}exited \(code 3\) .*Error: queue is gone/);
  };
  pi.submit("/bg up");
  await pi.see("Start 3 tasks from Procfile?");
  pi.press(KEYS.down);
  await pi.see("› [x] docs");
  pi.press(" ");
  expect(await pi.see("Start 2 tasks")).toContain("› [ ] docs");
  pi.press(KEYS.enter);
  await pi.see(/● worker .*\n ● clock/);

  await crashWorker();
  pi.submit("/bg restart all");
  await pi.see("Restarted bg-2 as bg-4 (clock)");
  pi.submit("/bg restart worker");
  await pi.see("as bg-5 (worker)");
  await pi.see(/● worker .*\n ● clock/);
  pi.submit("/bg");
  const list = await pi.see(/bg-4 \(clock\) .*\n.*bg-5 \(worker\) .*\+2 earlier/);
  expect(list).not.toContain("bg-1");
  pi.press(KEYS.down);
  await pi.see("›● bg-5");
  pi.press(KEYS.right);
  await pi.see(/└ bg-3 .*\n.*└ bg-1 +exited \(code 3\)/);
  pi.press("q");
  await pi.gone("Background tasks");

  await crashWorker();
  pi.submit("/bg log worker");
  await pi.see(/^.?bye$/m);
  pi.press("q");
  await pi.see("Background tasks");
  pi.press("q");
  expect(await pi.see("● clock")).not.toContain("✗ worker");
  pi.submit("/bg restart worker");
  await pi.see("● worker");
  await crashWorker();
  pi.submit("/bg clear");
  await pi.gone("✗ worker");

  pi.submit("/bg help");
  await pi.see("Flags of");
  pi.submit("/quit");
  await until(pi.hasExited, "Pi to exit");
  await pi.see("Stopped 1 background task:\n  bg-4 (clock): sleep 602");
});
