import { fork } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "../test/support/model.ts";
import { COLOURED_LINE, cpuMs, interleaved, printTable } from "./measure.ts";
import { PROBED, strain } from "./strain.ts";
import { OURS, withPi } from "./systems.ts";

const FILES = 500;
const TASKS = 64;
const SECONDS = 10;

/** The share of a core, in percent, that a process takes to follow the files. They get a line a second, or none. */
async function followingCost(root: string, folders: number, isIdle: boolean) {
  const base = mkdtempSync(join(root, "followed-"));
  const paths = Array.from({ length: FILES }, (_, index) => join(base, String(index % folders), `${index}.log`));
  for (const path of paths) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
  }
  const follower = fork(join(import.meta.dirname, "follower.ts"));
  const ask = async (added: string[] = []) => follower.send(added) && (await once(follower, "message"))[0];
  try {
    await ask(paths);
    await sleep(2000);
    const before = await ask();
    const startedAt = performance.now();
    const writes = isIdle ? 0 : SECONDS * FILES;
    for (let written = 0; written < writes; written++) {
      const wait = startedAt + (written * 1000) / FILES - performance.now();
      if (wait > 0) await sleep(wait);
      appendFileSync(paths[written % FILES], `${COLOURED_LINE}\n`);
    }
    await sleep(isIdle ? SECONDS * 1000 : 300);
    const after = await ask();
    if (after.count !== writes) throw new Error(`The follower saw ${after.count} of ${writes} lines`);
    return (100 * (after.cpuMs - before.cpuMs)) / (after.at - before.at);
  } finally {
    follower.kill();
  }
}

export async function printFollowers(root: string) {
  const idle = await followingCost(root, 1, true);
  const [together, apart] = await interleaved([1, FILES], 3, (folders) => followingCost(root, folders, false));
  printTable(
    [`Following ${FILES} files`, "% of a core", "Target"],
    [
      ["Idle", idle, "under 2"],
      [`A line a second each, in ${FILES} folders`, apart, "-"],
      ["A line a second each, in one folder", together, `no more than in ${FILES}`],
    ],
  );
}

/** Real Pi with many tasks that each print 20 lines a second, all watched for a line that comes last. */
export async function printWatchedTasks() {
  // `read` on a pipe that stays empty is a sleep that starts no process.
  const command =
    "until [ -e stop ]; do echo 'GET /health 200 3 ms'; read -t 0.05 <>idle; done; echo FATAL; read <>idle";
  const rows = [];
  for (const watch of [undefined, { text: "FATAL" }, { regex: "^(FATAL|ERROR)\\b" }]) {
    const row = await withPi(
      OURS,
      async (pi) => {
        await pi.call("bash", { command: "mkfifo idle" });
        await pi.run([Array.from({ length: TASKS }, (): Call => ["bash", { command, background: true }])]);
        if (watch)
          await pi.run([
            Array.from({ length: TASKS }, (_, i): Call => ["bash_watch", { id: `bg-${i + 1}`, ...watch }]),
          ]);
        const before = cpuMs(pi.pid);
        const [ms, stallMs] = await strain(pi, () => sleep(SECONDS * 1000));
        const share = (100 * (cpuMs(pi.pid) - before)) / ms;
        // This row shows how much of a stall is the machine's own doing.
        if (!watch) return ["Not watched", stallMs, share, "-"];
        writeFileSync(join(pi.home.cwd, "stop"), "");
        for (let id = 1; id <= TASKS; id++) await pi.notice(new RegExp(`bg-${id}\\b.*match`));
        return [`Watched for a ${Object.keys(watch)[0]}`, stallMs, share, "under 100"];
      },
      { ...PROBED, settings: { backgroundBash: { maxTasks: TASKS + 1 } } },
    );
    rows.push(row);
  }
  printTable([`${TASKS} tasks at 20 lines a second`, "Pi's longest stall, ms", "% of a core", "Target stall"], rows);
}
