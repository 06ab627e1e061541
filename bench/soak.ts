// Runs tasks of every kind through real Pi under random faults: npm run soak [-- --tasks N --seed N]
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { printTable, progress } from "./measure.ts";
import { Ledger } from "./soak/ledger.ts";
import { Round } from "./soak/round.ts";
import { randomFrom } from "./soak/tasks.ts";

const { values } = parseArgs({ options: { tasks: { type: "string", default: "2000" }, seed: { type: "string" } } });
const [wanted, seed] = [Number(values.tasks), Number(values.seed ?? randomInt(2 ** 31))];
if (!(wanted > 0) || !Number.isInteger(seed)) throw new Error("--tasks and --seed take whole numbers.");
console.log(`Seed ${seed}. It fixes the random choices; the machine's timing still varies.`);

const random = randomFrom(seed);
const ledger = new Ledger();
const injected: Record<string, number> = {};
// A round runs about 100 tasks. The bound ends a run whose rounds keep failing early.
for (let round = 0; ledger.total < wanted && round < 2 + wanted / 50; round++) {
  await new Round(random, ledger, injected).run(round % 2 ? "quit" : "kill -9");
  progress(`${ledger.total} of ${wanted} tasks`);
}

const listed = (counts: object) =>
  Object.entries(counts)
    .map((pair) => pair.join(" "))
    .join(", ");
console.log(`\n${ledger.total} tasks: ${listed(ledger.ran)}\nInjected: ${listed(injected)}`);
printTable(["Fault", "Count"], Object.entries(ledger.faults));
process.exitCode = ledger.total >= wanted && Object.values(ledger.faults).every((count) => count === 0) ? 0 : 1;
