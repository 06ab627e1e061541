// What led to a fault or an unclear answer, as a file to debug from.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../../test/support/home.ts";
import type { Project } from "./project.ts";

const [STEPS, LOG_LINES, LINES_OF_STEP] = [24, 60, 14];
const began = new Date().toISOString().slice(0, 19).replaceAll(":", "");
export const TRACES = join(PROJECT, ".truth/traces", `${began}-${process.pid}`);

export class Trace {
  readonly #steps: { at: number; text: string }[] = [];
  readonly #startedAt = Date.now();
  readonly #project: Project;
  readonly #seed: number;
  readonly #session: number;
  #written = 0;

  constructor(project: Project, seed: number, session: number) {
    this.#project = project;
    this.#seed = seed;
    this.#session = session;
  }

  add(text: string, at = Date.now()) {
    const lines = text.split("\n").filter((line) => line.trim());
    if (lines.length > LINES_OF_STEP) lines.splice(LINES_OF_STEP - 3, lines.length - LINES_OF_STEP, "…");
    this.#steps.push({ at, text: lines.join(`\n${" ".repeat(12)}`) });
  }

  write(outcome: string, why: string) {
    const { tool, command, sources, log, wasSeen } = this.#project;
    const steps = this.#steps.slice(-STEPS);
    const output = log.lines.slice(-LOG_LINES).map(({ at, text }) => ({ at, text: `| ${text.slice(0, 200)}` }));
    const lines = [
      `${outcome}: ${why}`,
      `Seed ${this.#seed}, ${tool.name}, session ${this.#session}: ${command}`,
      ...sources.map((source) => `${source.path}: ${JSON.stringify(source.revision)}, seen by now: ${wasSeen(source)}`),
      `\nThe last steps, and after "|" the log's last lines as they arrived (those of a start, when it returned):`,
      ...[...steps, ...output]
        .sort((a, b) => a.at - b.at)
        .map(({ at, text }) => `${((at - this.#startedAt) / 1000).toFixed(3).padStart(8)}  ${text}`),
    ];
    mkdirSync(TRACES, { recursive: true });
    const name = [outcome.replaceAll(" ", "-"), tool.name, this.#session, ++this.#written].join("-");
    writeFileSync(join(TRACES, `${name}.txt`), `${lines.join("\n")}\n`);
  }
}
