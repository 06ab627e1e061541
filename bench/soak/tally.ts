import { printTable } from "../measure.ts";

const COUNTS = [
  "lost notices",
  "doubled notices",
  "wrong exit codes",
  "missing output",
  "stale verdicts given as fresh",
  "queued calls run after Esc",
  "wrong restarts",
  "stacks out of order",
  "tasks missed by *",
  "wrong times",
  "missed promotions",
  "wrong answers to extensions",
  "surviving processes",
  "leaked descriptors",
  "crashes",
] as const;
export type Count = (typeof COUNTS)[number];

class Counter extends Map<string, number> {
  add(name: string) {
    this.set(name, (this.get(name) ?? 0) + 1);
  }

  get total() {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }

  toString() {
    return [...this]
      .sort()
      .map((pair) => pair.join(" "))
      .join(", ");
  }
}

/** What all rounds together did and found. */
export class Tally {
  readonly ran = new Counter();
  readonly injected = new Counter();
  /** How often a check had something to judge. A count of 0 means little without it. */
  readonly checked = new Counter();
  readonly faults = new Counter(COUNTS.map((name) => [name, 0]));

  print() {
    console.log(`\n${this.ran.total} tasks: ${this.ran}\nInjected: ${this.injected}\nChecked: ${this.checked}`);
    printTable(["Fault", "Count"], [...this.faults]);
  }
}
