import { countLines } from "../text/lines.ts";
import { Blocks } from "./blocks.ts";
import { Collector } from "./collector.ts";
import { compose, type DigestOptions } from "./compose.ts";
import { routineAmong } from "./context.ts";
import type { Shown } from "./excerpt.ts";
import { isBlank, parseLine } from "./log-line.ts";
import { Tail } from "./tail.ts";
import { TestReportFinder } from "./test-report-finder.ts";
import { digestLine } from "./trouble.ts";

/** With an error and more routine lines than this, no log is shown whole. */
const MAX_PADDING = 10;

/** What `digest()` emits. */
export interface Digest extends Shown {
  /** The lines in the log. A last line with no newline counts. */
  readonly lineCount: number;
  /** `text` shows every line of the log. */
  readonly complete: boolean;
}

/** Reads one log's cleaned text and makes its digest. */
export class Digester {
  readonly #limits: Required<DigestOptions>;
  readonly #blocks = new Blocks();
  readonly #finder = new TestReportFinder();
  readonly #collector: Collector;
  readonly #tail = new Tail();
  /** The log so far, for as long as it may fit. */
  #whole: string | undefined = "";

  constructor(limits: Required<DigestOptions>) {
    this.#limits = limits;
    this.#collector = new Collector(limits.beforeLine);
  }

  /** Takes whole lines with their newlines, or one piece of a line. */
  push(text: string): void {
    if (this.#whole !== undefined) {
      this.#whole = this.#whole.length + text.length <= this.#limits.maxBytes + 1 ? this.#whole + text : undefined;
    }
    for (const block of this.#blocks.push(text)) this.#pushBlock(block);
    this.#finder.push(
      text,
      () => this.#collector.lineCount + countLines(this.#collector.block + this.#blocks.pending) + 1,
    );
  }

  /** Goes on at a later line, after output that a roll has dropped. */
  skipTo(line: number): void {
    this.#pushBlock(this.#blocks.flush());
    this.#pushBlock("");
    this.#collector.lineCount = line - 1;
    this.#whole = undefined;
  }

  finish(): Digest {
    this.#collector.renewCredit();
    this.#pushBlock(this.#blocks.flush());
    this.#pushBlock("");
    const whole = this.#wholeLog();
    const shown = whole ?? compose(this.#collector, this.#finder.reports, this.#tail, this.#limits);
    return { ...shown, lineCount: this.#collector.lineCount, complete: whole !== undefined };
  }

  #pushBlock(block: string): void {
    this.#collector.push(block);
    this.#tail.push(block, this.#collector.lineCount + 1, this.#limits.maxBytes);
  }

  #wholeLog(): Shown | undefined {
    const { maxBytes, tailLines, beforeLine } = this.#limits;
    if (this.#whole === undefined || beforeLine < Infinity || this.#finder.reports.length > 0) return undefined;
    const plain = this.#whole.replace(/\n$/, "").toWellFormed();
    const texts = plain.split("\n");
    const hasError = this.#collector.findings.some(({ role }) => role === "error");
    if (hasError && routineAmong(texts.map((text) => parseLine(0, text))).size > MAX_PADDING) return undefined;
    const numbered = texts.map((text, at) => text && `${at + 1}: ${text}`).join("\n");
    const text = [texts.length > tailLines ? numbered : plain, plain].find((it) => Buffer.byteLength(it) <= maxBytes);
    if (text === undefined) return undefined;
    return { text, lines: texts.flatMap((line, at) => (isBlank(line) ? [] : digestLine(at + 1, line))) };
  }
}
