import { cpSync, lutimesSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PROJECT } from "../test/support/home.ts";
import type { Call } from "../test/support/model.ts";
import type { Pi } from "../test/support/pi.ts";
import { until } from "../test/support/until.ts";
import { cpuMs, flood, median, printTable, progress, timed } from "./measure.ts";
import { OURS, withPi } from "./systems.ts";

const settings = { backgroundBash: { maxTasks: 500 }, defaultTools: ["+codemode"] };
const msOf = async (pi: Pi, name: string, args: object) => (await pi.call(name, args, 300_000)).ms;

/** Pi's CPU time to start, list, end and report `count` tasks. */
async function taskCost(pi: Pi, count: number) {
  await pi.call("bash", { command: "mkfifo gate" });
  const before = cpuMs(pi.pid);
  await pi.run([
    Array.from({ length: count }, (): Call => ["bash", { command: "true <gate", background: true }]),
    ["bash_tasks", {}],
  ]);
  await pi.call("bash", { command: "sleep 1 <>gate" });
  await until(() => pi.notices().flatMap(({ text }) => text.match(/^bg-\d+ exited/gm)).length === count, "the notices");
  return cpuMs(pi.pid) - before;
}

/** How long `bash_tasks` takes after 100 tasks of a session have ended, and after 1,000. */
async function listingCosts(pi: Pi) {
  const costs = [];
  // A script starts the tasks and lists them, so that the calls do not pile up in the conversation.
  for (const batches of [2, 18]) {
    const code = `for (let batch = 0; batch < ${batches}; batch++) {
      await Promise.all(Array.from({ length: 50 }, () => tools.bash({ command: "true", background: true })));
      while ((await tools.bash_tasks({})).tasks.some(({ state }) => state === "running"));
    }`;
    const started = await pi.call("codemode", { code }, 300_000);
    if (started.isError) throw new Error(started.text);
    const listings = await pi.run(
      Array.from({ length: 15 }, (): Call => ["bash_tasks", {}]),
      300_000,
    );
    costs.push(median(listings.map(({ ms }) => ms)));
  }
  return costs;
}

async function logCosts(pi: Pi, bytes: number) {
  const command = `${flood(bytes)}; echo; echo 'error: the end'; touch full; until [ -e go ]; do sleep 0.05; done; exit 1`;
  await pi.run([
    ["bash", { command, background: true }],
    ["bash", { command: "until [ -e full ]; do sleep 0.05; done" }],
  ]);
  await pi.call("bash_watch", { id: "bg-1", regex: "^error" });
  // Less the 300 ms of quiet that end a burst.
  const watch = (await timed(() => pi.notice(/1 match/))) - 300;
  const digest = await msOf(pi, "bash_output", { id: "bg-1", digest: true });
  const filter = await msOf(pi, "bash_output", { id: "bg-1", filter: "^error", fromLine: 1 });
  writeFileSync(join(pi.home.cwd, "go"), "");
  await pi.notice(/exited/);
  // A script does the paging, so that the pages do not pile up in the conversation.
  const code = 'let n = 1; while ((await tools.bash_output({ id: "bg-1" })).remaining_bytes) n++; return n;';
  const paged = await pi.call("codemode", { code }, 300_000);
  if (paged.isError) throw new Error(paged.text);
  return { "Paging through a gzipped log": paged.ms, Filter: filter, Watch: watch, Digest: digest };
}

/** `bash_tasks`, beside old sessions that each have a journal and a finished detached task of another folder. */
async function listCost(pi: Pi, sessions: number) {
  const root = join(pi.home.state, "pi-bg");
  const fixtures = join(PROJECT, "test/fixtures/records");
  for (let number = 0; number < sessions; number++) {
    const poolId = `pool-${String(number).padStart(8, "0")}`;
    const record = join(root, "_pool", poolId, "record.json");
    cpSync(join(fixtures, "journal-1/pi-bg/fixture"), join(root, `old-${number}`), { recursive: true });
    cpSync(join(fixtures, "version-1/pi-bg/_pool/pool-3492b8eb"), dirname(record), {
      recursive: true,
      verbatimSymlinks: true,
    });
    lutimesSync(join(dirname(record), "code"), 1, 1);
    writeFileSync(record, JSON.stringify({ ...JSON.parse(readFileSync(record, "utf8")), poolId, startedAt: 0 }));
  }
  const results = await pi.run(Array.from({ length: 21 }, (): Call => ["bash_tasks", {}]));
  return median(results.map(({ ms }) => ms));
}

export async function printGrowth() {
  progress("growth: 20 and 200 tasks");
  const few = await withPi(OURS, (pi) => taskCost(pi, 20), { settings });
  const many = await withPi(OURS, (pi) => taskCost(pi, 200), { settings });
  progress("growth: a session of 1,000 tasks");
  const [early, late] = await withPi(OURS, listingCosts, { settings });
  progress("growth: 10 MB and 100 MB of log");
  const small = await withPi(OURS, (pi) => logCosts(pi, 10e6), { settings });
  const large = await withPi(OURS, (pi) => logCosts(pi, 100e6), { settings });
  progress("growth: 100 and 1,000 old sessions");
  const [recent, old] = [await withPi(OURS, (pi) => listCost(pi, 100)), await withPi(OURS, (pi) => listCost(pi, 1000))];
  const rows = Object.keys(small).map((name) => [
    `${name}, 10 and 100 MB`,
    small[name],
    large[name],
    large[name] / small[name],
  ]);
  printTable(
    ["Ten times the work", "Small, ms", "Large, ms", "Ratio"],
    [
      ["Pi's CPU, 20 and 200 tasks", few, many, many / few],
      ["bash_tasks, 100 and 1,000 old sessions", recent, old, old / recent],
      ["bash_tasks, after 100 and 1,000 tasks", early, late, late / early],
      ...rows,
    ],
  );
}
