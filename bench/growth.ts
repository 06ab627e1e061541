import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Call } from "../test/support/model.ts";
import type { Pi } from "../test/support/pi.ts";
import { until } from "../test/support/until.ts";
import { cpuMs, flood, printTable, progress, timed } from "./measure.ts";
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

export async function printGrowth() {
  progress("growth: 20 and 200 tasks");
  const few = await withPi(OURS, (pi) => taskCost(pi, 20), { settings });
  const many = await withPi(OURS, (pi) => taskCost(pi, 200), { settings });
  progress("growth: 10 MB and 100 MB of log");
  const small = await withPi(OURS, (pi) => logCosts(pi, 10e6), { settings });
  const large = await withPi(OURS, (pi) => logCosts(pi, 100e6), { settings });
  const rows = Object.keys(small).map((name) => [
    `${name}, 10 and 100 MB`,
    small[name],
    large[name],
    large[name] / small[name],
  ]);
  printTable(
    ["Ten times the work", "Small, ms", "Large, ms", "Ratio"],
    [["Pi's CPU, 20 and 200 tasks", few, many, many / few], ...rows],
  );
}
