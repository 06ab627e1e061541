import { defer, filter, map, type OperatorFunction, reduce } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { countLines } from "../text/lines.ts";
import { Blocks } from "./blocks.ts";
import { Collector } from "./collector.ts";
import { compose, type DigestOptions } from "./compose.ts";
import { routineAmong } from "./context.ts";
import type { Shown } from "./excerpt.ts";
import { isBlank, parseLine } from "./log-line.ts";
import { Tail } from "./tail.ts";
import { TestReportFinder } from "./test-report-finder.ts";
import { type DigestLine, digestLine } from "./trouble.ts";

export type { DigestLine, DigestOptions };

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
class Digester {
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

function textOf(piece: Passage | Line): string {
  return "everyFrame" in piece || piece.unterminated ? piece.text : `${piece.text}\n`;
}

function checked(name: string, value: number): number {
  if (!(value >= 0)) throw new RangeError(`"${name}" must be 0 or more, not ${value}`);
  return Math.floor(value);
}

/**
 * Reduces a log to what says why it failed: trouble lines with their context and line numbers, then the last lines,
 * with counted gaps between. Passing tests are left out, and a JSON test report becomes counts and failures.
 *
 * It takes the output of `sanitize()`, which is faster, or of `lines()`, and emits once, when the source completes.
 * Its memory is bounded, and the result does not depend on how the log was split into reads.
 *
 * @example
 * tailFile("build.log", { follow: false }).pipe(sanitize(), digest()).subscribe(({ text }) => console.log(text));
 */
export function digest(options: DigestOptions = {}): OperatorFunction<Passage | Line, Digest> {
  const { maxBytes = 4096, tailLines = 20, beforeLine = Infinity } = options;
  return (source) =>
    defer(() => {
      const limits = { maxBytes: checked("maxBytes", maxBytes), tailLines: checked("tailLines", tailLines) };
      return source.pipe(
        filter((piece) => !piece.partial),
        reduce(
          (digester, piece) => {
            if (piece.gap) digester.skipTo(piece.gap.nextLine);
            digester.push(textOf(piece));
            return digester;
          },
          new Digester({ ...limits, beforeLine }),
        ),
        map((digester) => digester.finish()),
      );
    });
}
