// Runs tasks of every kind through real Pi under random faults: npm run soak [-- --tasks N --seed N --parallel N]
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { PI_BIN } from "../test/support/home.ts";
import { progress } from "./measure.ts";
import { randomFrom } from "./soak/random.ts";
import { Round } from "./soak/round.ts";
import { Tally } from "./soak/tally.ts";

const { values } = parseArgs({
  options: {
    tasks: { type: "string", default: "2000" },
    seed: { type: "string", default: String(randomInt(2 ** 31)) },
    parallel: { type: "string", default: "2" },
  },
});
const [wanted, seed, parallel] = [values.tasks, values.seed, values.parallel].map(Number);
if (![wanted, seed, parallel].every(Number.isInteger) || wanted < 1 || parallel < 1)
  throw new Error("--tasks, --seed and --parallel take whole numbers.");
console.log(`Seed ${seed}, in ${PI_BIN}. The seed fixes the random choices; the machine's timing still varies.`);

const random = randomFrom(seed);
const tally = new Tally();
// Starting Pi costs as much as dozens of tasks, so a long run has long rounds.
const size = wanted < 1000 ? { sessions: 2, tasksPerBatch: 6 } : { sessions: 4, tasksPerBatch: 25 };
const tasksPerRound = 5 * size.sessions * size.tasksPerBatch;
const stopping = new AbortController();
const stop = stopping.signal;
let [begun, underWay] = [0, 0];

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    stopping.abort();
    progress("stopping after the batches that are under way");
  });
}

async function runRounds() {
  // The bound on rounds ends a run in which they keep failing early.
  while (
    !stop.aborted &&
    tally.ran.total + (underWay * tasksPerRound) / 2 < wanted &&
    begun < 2 + (2 * wanted) / tasksPerRound
  ) {
    underWay++;
    await new Round({ number: ++begun, seed: random.below(2 ** 31), ...size, stop }, tally).run();
    underWay--;
    progress(`${tally.ran.total} of ${wanted} tasks, ${tally.faults.total} faults`);
  }
}
await Promise.all(Array.from({ length: parallel }, runRounds));

tally.print();
if (!tally.injected.has("full disk"))
  console.log("\nA full disk was NOT tried: that needs the right to mount a tmpfs.");
process.exitCode = tally.ran.total >= wanted && tally.faults.total === 0 ? 0 : 1;
