import type { Evidence } from "./evidence.ts";
import type { Heard } from "./run.ts";

/** A compiler says this once, so a second time it is another. */
const FIRST_START = /\bin watch mode\b/;
const RESULT = /\bfound \d+ errors?\b/i;
const ONE_OF_SEVERAL = "one of several compilers in this log (give them labels, or a task each)";

/**
 * Keeps one tool's pass from erasing another's failure where nothing names them, as under `run-p`. A compiler that
 * says in one line how it did and that it waits is a watcher by itself, so tests beside it are another's.
 */
export class UnnamedTools {
  #compilers = 0;
  #compiler: "passed" | "failed" | undefined;
  /** The first finding of the compilation under way, and of the last one that failed. */
  #finding: string | undefined;
  #failedAt: string | undefined;
  #haveTestsFailed = false;

  /** Those that have failed, and are not known to have passed since. */
  get failing(): string[] {
    const compiler = this.#compilers > 1 ? ONE_OF_SEVERAL : "the compiler";
    return [
      ...(this.#compiler === "failed" ? [this.#failedAt ? `${compiler}: ${this.#failedAt}` : compiler] : []),
      ...(this.#compiler && this.#haveTestsFailed ? ["the tests"] : []),
    ];
  }

  hear({ sign, text }: Heard): void {
    if (sign?.kind === "start" && FIRST_START.test(text)) this.#compilers++;
    // The program that a compiler is part of may be started again.
    if (sign?.kind === "restart" || sign?.kind === "died") this.#compilers = 0;
    if (sign?.kind === "trouble" && sign.diagnostic) this.#finding ??= text;
    if (!sign?.idle || !RESULT.test(text)) return;
    if (sign.kind === "failed") [this.#compiler, this.#failedAt] = ["failed", this.#finding];
    this.#finding = undefined;
    if (sign.kind === "built" && (this.#compilers < 2 || !this.#compiler)) this.#compiler = "passed";
  }

  noteTests({ hasFailedTests, hasTested }: Evidence): void {
    if (hasFailedTests || hasTested) this.#haveTestsFailed = hasFailedTests;
  }
}
