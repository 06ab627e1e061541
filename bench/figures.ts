import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makeHome } from "../test/support/home.ts";
import type { Call } from "../test/support/model.ts";
import { type Pi, startPi } from "../test/support/pi.ts";
import { until } from "../test/support/until.ts";
import { cpuMs, flood, interleaved, peakMiB } from "./measure.ts";
import { bash, extensionsOf, OURS, type System, withPi } from "./systems.ts";

export interface Figure {
  title: string;
  /** What ours is set against. */
  against: "times Pi" | "times the best peer" | "above Pi" | "itself";
  target?: number;
  applies?: (system: System) => unknown;
  measure(systems: System[]): Promise<number[]>;
}

const IDLE_MS = 20_000;

let stamps = 0;
const exists = (pi: Pi, name: string) => until(() => existsSync(join(pi.home.cwd, name)), name, 120_000);

/** One fresh Pi for each measurement. */
const apart = (rounds: number, measure: (pi: Pi, system: System) => number | Promise<number>) => (systems: System[]) =>
  interleaved(systems, rounds, (system) => withPi(system, (pi) => measure(pi, system)));

/** One Pi for each system, all running at once. */
function together(rounds: number, measure: (pi: Pi, system: System) => Promise<number>) {
  const start = (systems: System[], pis: Pi[]): Promise<number[]> =>
    pis.length < systems.length
      ? withPi(systems[pis.length], (pi) => start(systems, [...pis, pi]))
      : interleaved(systems, rounds, (system, index) => measure(pis[index], system));
  return (systems: System[]) => start(systems, []);
}

const foreground = (command: string) => async (pi: Pi, system: System) =>
  (await pi.run([system.foreground(command)]))[0].ms;

/** From the moment the command writes the time, to the model's next request. */
async function reactionMs(pi: Pi, makeCall: (command: string) => Call) {
  const stamp = join(pi.home.cwd, `stamp${++stamps}`);
  await pi.run([makeCall(`sleep 0.${60 + (stamps % 7) * 3}; date +%s%3N > ${stamp}`)]);
  const written = await until(() => existsSync(stamp) && Number(readFileSync(stamp, "utf8")), "the stamp");
  const request = await until(() => pi.home.model.requests.find(({ at }) => at >= written), "the reaction");
  await sleep(150);
  return request.at - written;
}

async function startupWithPool(systems: System[]) {
  const home = await makeHome();
  try {
    const filler = await startPi(home, { extensions: extensionsOf(OURS) });
    const detached = Array.from({ length: 20 }, (): Call => ["bash", { command: "true", detach: true }]);
    await filler.run(Array.from({ length: 10 }, () => detached));
    await filler.stop();
    return await interleaved(systems, 31, async (system) => {
      const pi = await startPi(home, { extensions: extensionsOf(system) });
      await pi.stop();
      return pi.startupMs;
    });
  } finally {
    home.remove();
  }
}

/** Pi and its helpers, with four servers and four watchers that do nothing. */
async function idleShare(pi: Pi) {
  const listen = `"${process.execPath}" -e 'net.createServer().listen(0, "127.0.0.1")'`;
  const services = [0, 1, 2, 3].flatMap((index): Call[] => [
    ["bash", { command: `${listen} ${index}`, server: true }],
    ["bash", { command: `echo 'Found 0 errors. Watching for file changes.'; sleep 60${index}`, watcher: true }],
  ]);
  const failed = (await pi.run([services], 120_000)).find(({ isError }) => isError);
  if (failed) throw new Error(failed.text);
  await sleep(30_000); // Node collects its start-up garbage up to three times, 8 s apart, and that ends first
  const total = () =>
    pi.home.processes().reduce((sum, { pid }) => sum + (pid === pi.pid ? 0 : cpuMs(pid)), cpuMs(pi.pid));
  const before = total();
  await sleep(IDLE_MS);
  return (100 * (total() - before)) / IDLE_MS;
}

const wakes = (system: System) => system.background && !system.silent;

export const COMPARED: Record<string, Figure> = {
  startup: { title: "Start-up, ms", against: "times Pi", target: 1.05, measure: apart(31, (pi) => pi.startupMs) },
  pool: {
    title: "Start-up with 200 detached records, ms",
    against: "times Pi",
    target: 1.05,
    applies: (system) => !system.package,
    measure: startupWithPool,
  },
  short: {
    title: "Foreground `echo hi`, ms",
    against: "times Pi",
    target: 1.15,
    applies: (system) => system.foreground,
    measure: together(101, foreground("echo hi")),
  },
  parallel: {
    title: "Eight foreground `echo hi` at once, ms",
    against: "times Pi",
    target: 1.3,
    applies: (system) => system.foreground,
    measure: together(21, async (pi, system) => {
      const results = await pi.run([Array.from({ length: 8 }, () => system.foreground("echo hi"))]);
      return Math.max(...results.map(({ ms }) => ms));
    }),
  },
  bulk: {
    title: "Foreground 50 MB of coloured lines, ms",
    against: "times Pi",
    target: 0.5,
    applies: (system) => system.foreground,
    measure: together(15, foreground(flood(50e6))),
  },
  plain: {
    title: "Foreground 50 MB of plain lines, ms",
    against: "times Pi",
    target: 0.5,
    applies: (system) => system.foreground,
    measure: together(15, foreground("yes 'compiled src/module/file.ts in 12 ms, 0 warnings' | head -c 50000000")),
  },
  wake: {
    title: "Exit to the model's request, ms",
    against: "times the best peer",
    target: 1.15,
    applies: wakes,
    measure: together(15, (pi, system) => reactionMs(pi, system.background)),
  },
  ready: {
    title: "Ready line to the model's request, ms",
    against: "times the best peer",
    target: 1.15,
    applies: (system) => system.ready,
    measure: together(15, (pi, system) =>
      reactionMs(pi, (stamp) => system.ready(`${stamp}; echo REA''DY; sleep 60`, "READY")),
    ),
  },
  burst: {
    title: "Model turns for eight exits together",
    against: "itself",
    target: 1,
    applies: wakes,
    measure: apart(1, async (pi, system) => {
      const holdGate = (system.foreground ?? bash)("flock gate sleep 3 >/dev/null 2>&1 & sleep 0.2");
      await pi.run([holdGate, Array.from({ length: 8 }, () => system.background("flock -s gate true"))]);
      const before = pi.home.model.requests.length;
      await sleep(6000);
      return pi.home.model.requests.length - before;
    }),
  },
  flood: {
    title: "Pi's CPU for an 80 MB background log, ms",
    against: "times the best peer",
    target: 0.1,
    applies: (system) => system.background,
    measure: apart(5, async (pi, system) => {
      await pi.run([system.background("true")]);
      await sleep(1000);
      const before = cpuMs(pi.pid);
      await pi.run([system.background(`sleep 0.5; ${flood(80e6)}; touch done; sleep 30`)]);
      await exists(pi, "done");
      await sleep(1000);
      return cpuMs(pi.pid) - before;
    }),
  },
  idle: {
    title: "CPU with eight idle servers and watchers, % of a core",
    against: "itself",
    target: 1,
    applies: (system) => system === OURS,
    measure: apart(1, idleShare),
  },
  memory: {
    title: "Peak memory with an 80 MB background log, MiB",
    against: "above Pi",
    target: 10,
    measure: apart(3, async (pi, system) => {
      await pi.run([system.background?.(`sleep 0.5; ${flood(80e6)}; touch done`) ?? bash("touch done")]);
      await exists(pi, "done");
      await sleep(2500);
      return peakMiB(pi.pid);
    }),
  },
  prompt: {
    title: "Characters of shell tools and system prompt",
    against: "above Pi",
    target: 4000,
    measure: apart(1, async (pi) => {
      await pi.run([["read", { path: "absent" }]]);
      const { tools, messages } = pi.home.model.requests[0].body;
      const shellTools = tools.filter((tool) => !["read", "edit", "write"].includes(tool.function.name));
      return JSON.stringify(shellTools).length + JSON.stringify(messages[0]).length;
    }),
  },
};
