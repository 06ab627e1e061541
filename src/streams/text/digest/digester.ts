import { countLines } from "../lines.ts";
import { Blocks } from "./blocks.ts";
import { Collector } from "./collector.ts";
import { compose } from "./compose.ts";
import { ReportFinder } from "./report-finder.ts";
import { Tail } from "./tail.ts";

const MIN_TAIL_LENGTH = 32 * 1024;

/** `DigestOptions` with the defaults filled in. */
export interface Limits {
  readonly maxBytes: number;
  readonly tailLines: number;
  readonly beforeLine: number | undefined;
}

/** What `digest()` emits. */
export interface Digest {
  /** At most `maxBytes` of well-formed text, with no newline at the end. */
  readonly text: string;
  /** The lines in the log. A last line with no newline counts. */
  readonly lineCount: number;
  /** `text` shows every line of the log. */
  readonly complete: boolean;
}

/** Reads one log's cleaned text and makes its digest. */
export class Digester {
  readonly #limits: Limits;
  readonly #blocks = new Blocks();
  readonly #finder = new ReportFinder();
  readonly #collector: Collector;
  readonly #tail: Tail;
  /** The log so far, for as long as it may fit. */
  #whole: string | undefined = "";
  #lastBlock = "";

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#collector = new Collector(limits.beforeLine ?? Number.POSITIVE_INFINITY);
    this.#tail = new Tail(Math.max(MIN_TAIL_LENGTH, limits.maxBytes));
  }

  /** Takes whole lines with their newlines, or one piece of a line. */
  push(text: string): void {
    if (this.#whole !== undefined) {
      this.#whole = this.#whole.length + text.length <= this.#limits.maxBytes + 1 ? this.#whole + text : undefined;
    }
    for (const block of this.#blocks.push(text)) this.#pushBlock(block);
    this.#finder.push(
      text,
      () => this.#collector.lineCount + countLines(this.#lastBlock) + this.#blocks.pendingLines + 1,
    );
  }

  finish(): Digest {
    this.#collector.renewCredit();
    this.#pushBlock(this.#blocks.flush());
    this.#pushBlock("");
    const { lineCount } = this.#collector;
    const whole = this.#wholeText();
    return { text: (whole ?? this.#excerpts()).toWellFormed(), lineCount, complete: whole !== undefined };
  }

  #pushBlock(block: string): void {
    this.#collector.push(block);
    this.#tail.push(block, this.#collector.lineCount + 1);
    this.#lastBlock = block;
  }

  #wholeText(): string | undefined {
    const { maxBytes, tailLines, beforeLine } = this.#limits;
    if (this.#whole === undefined || beforeLine !== undefined || this.#finder.reports.length > 0) return undefined;
    const plain = this.#whole.endsWith("\n") ? this.#whole.slice(0, -1) : this.#whole;
    const fits = (text: string): boolean => Buffer.byteLength(text) <= maxBytes;
    if (!fits(plain)) return undefined;
    if (this.#collector.lineCount <= tailLines) return plain;
    const numbered = plain
      .split("\n")
      .map((line, at) => (line === "" ? "" : `${at + 1}: ${line}`))
      .join("\n");
    return fits(numbered) ? numbered : plain;
  }

  #excerpts(): string {
    const { maxBytes, tailLines, beforeLine } = this.#limits;
    const end = beforeLine ?? Number.POSITIVE_INFINITY;
    const reports = this.#finder.reports.filter(({ firstLine }) => firstLine < end);
    const isWanted = (line: number): boolean =>
      line < end && !reports.some(({ firstLine, lastLine }) => line >= firstLine && line <= lastLine);
    const sightings = this.#collector.sightings.filter(({ line }) => isWanted(line));
    const { lineCount } = this.#collector;
    if (beforeLine === undefined) {
      return compose(
        { sightings, reports, lastRows: this.#tail.rows(tailLines, isWanted), lineCount, isWanted },
        maxBytes,
      );
    }
    const trouble = sightings.filter(({ trouble }) => trouble);
    const failed = reports.filter(({ failures }) => failures.length > 0);
    return compose({ sightings: trouble, reports: failed, lastRows: [], lineCount, isWanted }, maxBytes);
  }
}
