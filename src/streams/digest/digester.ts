import { countLines } from "../text/lines.ts";
import { Blocks } from "./blocks.ts";
import { brief, deepFrames, listFailures, reportedTests } from "./brief.ts";
import { Collector } from "./collector.ts";
import { compose, type DigestOptions } from "./compose.ts";
import type { Shown } from "./excerpt.ts";
import { Tail } from "./tail.ts";
import {
  type Counted,
  causeOf,
  countErrors,
  type ErrorCount,
  repeatedStacks,
  type Tally,
  tally,
  unrelatedWarnings,
} from "./tally.ts";
import { TestReportFinder } from "./test-report-finder.ts";
import { wholeLog } from "./whole.ts";

/** A log of more steps than this is a CI job's, in which the step that failed and the ones around it matter too. */
const MAX_STEPS = 3;
/** A log this small costs less than a second look at it. */
const SMALL_LENGTH = 240;
const TESTS_RAN = /\b\d+ (?:tests? )?pass(?:ed|ing)\b|^. pass \d|^Ran \d+ test|^ok\s/;
const FATAL = /\b(?:fatal|panic|critical|uncaught|unhandled|segmentation fault)/i;

/** What `digest()` emits. */
export interface Digest extends Shown {
  /** The lines in the log. A last line with no newline counts. */
  readonly lineCount: number;
  /** `text` shows every line of the log. */
  readonly complete: boolean;
  /** Absent if none was found, with `beforeLine`, and where a JSON test report gives its own counts. */
  readonly errors?: ErrorCount | undefined;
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
    this.#collector.hasMissedNone = false;
    this.#whole = undefined;
  }

  digest(): Digest {
    return this.#digest(this.#finish());
  }

  /** Only the failures and the totals where those explain the log, and otherwise its digest. */
  brief(): Digest {
    const found = this.#finish();
    const isSmall = (this.#whole?.length ?? Infinity) <= SMALL_LENGTH;
    const short = found && !isSmall && !this.#isCiJob && brief(found, this.#limits.maxBytes);
    if (!short) return this.#digest(found, deepFrames(found?.lines ?? []));
    const { text, lines, shown } = short;
    // The totals say as much as a count would.
    const isAllSaid = reportedTests(found)?.every((failure) => shown.has(failure));
    const errors = isAllSaid ? undefined : countErrors(found, (failure) => shown.has(failure));
    return { text, lines, lineCount: this.#collector.lineCount, complete: false, errors };
  }

  /** The errors that `shown` lacks, of a command that succeeded. Tests that pass often print some, on purpose. */
  errorsBeyond(shown: string): string {
    const found = this.#finish();
    const hasTests = found?.lines.some(({ text }) => TESTS_RAN.test(text));
    const isFatal = (failure: Counted): boolean => FATAL.test(causeOf(failure).text.slice(0, 100));
    const errors = (found?.failures ?? [])
      .filter((it) => isFatal(it) || (it.isSure && (!hasTests || (it.isTest && found?.totals.length))))
      .filter((it) => !shown.includes(causeOf(it).text.trim()))
      .sort((a, b) => Number(isFatal(b)) - Number(isFatal(a)));
    const list = listFailures(errors, [], this.#limits.maxBytes);
    const more = errors.length - (list?.shown.size ?? 0);
    return list ? list.text + (more > 0 ? `\n[and at least ${more} more]` : "") : "";
  }

  get #isCiJob(): boolean {
    const steps = this.#collector.findings.filter(({ role }) => role === "step");
    return steps.length > MAX_STEPS || steps.some(({ text }) => text.startsWith("##["));
  }

  #pushBlock(block: string): void {
    this.#collector.push(block);
    this.#tail.push(block, this.#collector.lineCount + 1, this.#limits.maxBytes);
  }

  #finish(): Tally | undefined {
    this.#collector.renewCredit();
    this.#pushBlock(this.#blocks.flush());
    this.#pushBlock("");
    const isText = this.#limits.beforeLine === Infinity && this.#finder.reports.length === 0;
    return isText ? tally(this.#collector, this.#tail) : undefined;
  }

  #digest(found: Tally | undefined, dropped: readonly number[] = []): Digest {
    const { findings, lineCount } = this.#collector;
    const unwanted = new Set([...dropped, ...(found ? unrelatedWarnings(found) : [])]);
    const hasError = findings.some(({ role }) => role === "error");
    const whole = found && this.#whole !== undefined && wholeLog(this.#whole, { ...this.#limits, hasError, unwanted });
    for (const line of found && !this.#isCiJob ? repeatedStacks(found) : []) unwanted.add(line);
    const shown = whole || compose(this.#collector, this.#finder.reports, this.#tail, this.#limits, unwanted);
    const numbers = new Set(shown.lines.map(({ number }) => number));
    const errors = found && countErrors(found, ({ lineNumbers }) => lineNumbers.some((line) => numbers.has(line)));
    return { complete: false, ...shown, lineCount, ...(errors && { errors }) };
  }
}
