// The delays that a person can feel, each beside its floor.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PROJECT } from "../test/support/home.ts";
import type { Call } from "../test/support/model.ts";
import type { Pi } from "../test/support/pi.ts";
import type { Figure } from "./figures.ts";
import { interleaved, median, timed } from "./measure.ts";
import { bash, OURS, type System, withPi } from "./systems.ts";

const STAMP = 'fs.writeFileSync("stamp", String(Date.now()))';
const WATCHER = `const fs = require("fs");
function build() {
  console.log("Change detected. Compiling...");
  for (const end = Date.now() + 500; Date.now() < end; );
  console.log("Compiled successfully in 500 ms");
  ${STAMP};
}
let due;
fs.watch("source.txt", () => (clearTimeout(due), (due = setTimeout(build, 20))));
build();`;
const SERVER = `const fs = require("fs");
setTimeout(() => require("net").createServer().listen(0, "127.0.0.1", () => ${STAMP}), 500);`;

const firstAnswerMs = (system: System, env = {}) =>
  withPi(system, async (pi) => pi.startupMs + (await timed(() => pi.run([bash("echo hi")]))), { env });

async function coldAnswerMs(system: System) {
  const cache = mkdtempSync(join(tmpdir(), "pi-bg-cold-"));
  try {
    return await firstAnswerMs(system, { TMPDIR: cache, NODE_COMPILE_CACHE: undefined });
  } finally {
    rmSync(cache, { recursive: true });
  }
}

/** The time to the model's next request over the time to the program's stamp: the median of seven tries. */
async function overStamp(pi: Pi, callsFor: (attempt: number) => Call[]) {
  const ratios = [];
  for (let attempt = 0; attempt < 7; attempt++) {
    const began = Date.now();
    await pi.run([callsFor(attempt)]);
    const stamp = Number(readFileSync(join(pi.home.cwd, "stamp"), "utf8"));
    ratios.push((pi.home.model.requests.at(-1).at - began) / (stamp - began));
  }
  return median(ratios);
}

const ofOurs = (title: string, target: number, measure: (pi: Pi) => Promise<number>): Figure => ({
  title,
  against: "itself",
  target,
  applies: (system) => system === OURS,
  measure: async () => [await withPi(OURS, measure)],
});

export const FELT: Record<string, Figure> = {
  cold: {
    title: "Start to a first answer with Pi's cache empty, ms",
    against: "times Pi",
    target: 1.8,
    applies: (system) => !system.package,
    measure: (systems) => interleaved(systems, 7, coldAnswerMs),
  },
  warm: {
    title: "Start to a first answer on any later start, ms",
    against: "times Pi",
    target: 1.2,
    applies: (system) => !system.package,
    measure: (systems) => interleaved(systems, 15, (system) => firstAnswerMs(system)),
  },
  cli: ofOurs("`pi-bg ls` with eight tasks, times `node -e 0`", 2.5, async (pi) => {
    await pi.run([Array.from({ length: 8 }, () => OURS.background("sleep 99"))]);
    const [ours, floor] = await interleaved(
      [
        [join(PROJECT, "src/cli/pi-bg.mjs"), "ls"],
        ["-e", "0"],
      ],
      15,
      (words) => timed(() => execFileSync(process.execPath, words, { env: pi.home.env, cwd: pi.home.cwd })),
    );
    return ours / floor;
  }),
  verdict: ofOurs("Edit to verdict, times a 0.5 s build", 1.7, async (pi) => {
    writeFileSync(join(pi.home.cwd, "source.txt"), "");
    writeFileSync(join(pi.home.cwd, "watch.cjs"), WATCHER);
    await pi.call("bash", { command: "node watch.cjs", watcher: true });
    return overStamp(pi, (attempt) => [
      ["write", { path: "source.txt", content: String(attempt) }],
      ["bash_output", { id: "bg-1", wait: 30 }],
    ]);
  }),
  listen: ofOurs("Start to listening, times a 0.5 s boot", 1.15, (pi) => {
    writeFileSync(join(pi.home.cwd, "serve.cjs"), SERVER);
    return overStamp(pi, () => [["bash", { command: "node serve.cjs", server: true }]]);
  }),
};
