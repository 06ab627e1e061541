// The counts, the table and the verdict on the whole run.
import { printTable } from "../measure.ts";

/** The outcomes of an answer. Each has exactly one. */
const OF_ANSWERS = {
  "false pass": "a fresh `passed`, or `after` ran, while the code was broken",
  "false failure": "a fresh `failed`, a crash, or `after` refused, while the code worked",
  "false ready": "said to be ready or passed, or `after` ran, but an old version, another instance or nothing answered",
  clear: "right and fresh, after the tool had seen the code that decides it",
  lucky: "right and fresh, but given before the tool had seen that code",
  unclear: "no fresh verdict, though the tool did see the code",
  dropped: "rightly no verdict: the tool never took up the change, or itself failed or ended",
  read: "a read without `wait` that was not false",
};
const OTHERS = {
  "crash told": "a failure that nobody asked about was in a notice",
  "missed crash": "it was in none, held or not",
  "needless wake-up": "a notice started a turn, though no change of the model's had an untold failure",
  error: "the driver could not go on",
};
export type Outcome = keyof typeof OF_ANSWERS | keyof typeof OTHERS;
const MEANINGS = { ...OF_ANSWERS, ...OTHERS };
const FATAL: Outcome[] = ["false pass", "false ready", "missed crash", "error"];

type Entry = { tool: string; outcome: Outcome; delayMs?: number };
const countOf = (entries: Entry[], ...outcomes: string[]) =>
  entries.filter(({ outcome }) => outcomes.includes(outcome)).length;
const answersIn = (entries: Entry[]) => countOf(entries, ...Object.keys(OF_ANSWERS));
const clearShare = (entries: Entry[]) =>
  (100 * countOf(entries, "clear")) / (answersIn(entries) - countOf(entries, "dropped", "read"));

function row(name: string, entries: Entry[]) {
  const delays = entries.flatMap(({ delayMs }) => delayMs ?? []).sort((a, b) => a - b);
  return [
    name,
    answersIn(entries),
    ...Object.keys(MEANINGS).map((outcome) => countOf(entries, outcome)),
    // Rounded down, so that a share which fails never reads as one that passes.
    (Math.floor(10 * clearShare(entries)) / 10).toFixed(1).replace("NaN", "-"),
    ...[0.5, 0.95].map((part) => delays[Math.ceil(part * delays.length) - 1]),
  ];
}

export class Tally {
  readonly #entries: Entry[] = [];
  readonly #leastClear: number;

  constructor(leastClear: number) {
    this.#leastClear = leastClear;
  }

  count(tool: string, outcome: Outcome, delayMs?: number) {
    this.#entries.push({ tool, outcome, delayMs });
  }

  get answers() {
    return answersIn(this.#entries);
  }

  get hasPassed() {
    return countOf(this.#entries, ...FATAL) === 0 && clearShare(this.#entries) >= this.#leastClear;
  }

  print() {
    const byTool = [...Map.groupBy(this.#entries, ({ tool }) => tool)].sort(([a], [b]) => a.localeCompare(b));
    printTable(
      ["tool", "answers", ...Object.keys(MEANINGS), "clear %", "median ms", "p95 ms"],
      [...byTool.map(([tool, entries]) => row(tool, entries)), row("all", this.#entries)],
    );
    console.log(`\n${Object.entries(MEANINGS)
      .map((entry) => entry.join(": "))
      .join("\n")}
clear %: of the answers, less those dropped and read
ms: from the tool's last line, or from the call if that came later, to a clear answer to \`wait\`
\n${this.hasPassed ? "Passed" : "Failed"}. A run needs ${this.#leastClear}% clear, and no ${FATAL.join(", no ")}.`);
  }
}
