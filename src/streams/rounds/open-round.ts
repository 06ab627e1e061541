import { Subject } from "rxjs";
import { type DigestLine, digest } from "../digest/digest.ts";
import type { Shown } from "../digest/excerpt.ts";
import type { Line } from "../shapes.ts";
import { oneLine } from "../text/clean.ts";
import { firstBytes, lastBytes } from "../text/clip.ts";
import { Evidence, type Habits, type Verdict } from "./evidence.ts";
import { LONGEST_NOISE, type Patience, patienceOf, SAME_MOMENT } from "./patience.ts";
import type { RoundSign } from "./signs.ts";
import type { Sources } from "./sources.ts";

/** One run of a watcher's work. */
export interface Round {
  /** From 1. Chatter is counted too. */
  readonly number: number;
  readonly verdict: Verdict;
  /** Raw byte offset of the round's first output. */
  readonly start: number;
  /** Raw byte offset just past its last output. */
  readonly end: number;
  /** The closing line that gives the verdict, if there is one. */
  readonly summary?: string;
  /** If it passed, the summary. If it shows trouble, the digest of this round alone. Otherwise its last lines. */
  readonly text: string;
  /** If it shows trouble, the lines of that digest, numbered from the round's first. Otherwise none. */
  readonly lines: readonly DigestLine[];
  /** It shows no sign of a start, a close or trouble, as a server's request log. Its verdict is `unclear`. */
  readonly chatter: boolean;
}

/** What is known of the command from earlier rounds. */
export interface EarlierRounds {
  readonly habits: Habits;
  readonly sources: Sources;
}

const LAST_LINES = 10;

/** Gathers one round's lines, in bounded memory. Times are in units of `quietMs`. */
export class OpenRound {
  readonly start: number;
  readonly #number: number;
  readonly #maxBytes: number;
  readonly #beganAt: number;
  readonly #evidence: Evidence;
  readonly #sources: Sources;
  readonly #lines = new Subject<Line>();
  readonly #lastLines: string[] = [];
  #digest: Shown = { text: "", lines: [] };
  #end: number;
  #midLine = false;
  #heardAt: number;
  /** Since when output has come with no pause and no news. */
  #noisySince: number;

  constructor(
    { number, start }: Pick<Round, "number" | "start">,
    { habits, sources }: EarlierRounds,
    maxBytes: number,
    now: number,
  ) {
    this.#number = number;
    this.start = this.#end = start;
    this.#maxBytes = maxBytes;
    this.#sources = sources;
    this.#beganAt = this.#heardAt = this.#noisySince = now;
    this.#evidence = new Evidence(habits);
    this.#lines.pipe(digest({ maxBytes })).subscribe(({ text, lines }) => {
      this.#digest = { text, lines };
    });
  }

  get habits(): Habits {
    return this.#evidence.learned;
  }

  get patience(): Patience {
    return patienceOf(this.#evidence);
  }

  /** Whether the round has said all that it will, and only the output that goes on keeps it open. */
  isOverdue(now: number): boolean {
    const { closed, isServerLog } = this.#evidence;
    return (closed || isServerLog) && !this.#pausedUntil(now) && now - this.#noisySince >= LONGEST_NOISE;
  }

  hear(now: number): void {
    if (this.#pausedUntil(now)) this.#noisySince = now;
    this.#heardAt = now;
  }

  /** Whether `line` is the first of the next round. */
  endsBefore(line: Line, sign: RoundSign | undefined, now: number): boolean {
    if (this.#end === this.start || (sign && this.#sources.joins(line.text, this.#number))) return false;
    const evidence = this.#evidence;
    const isLater = now - this.#beganAt > SAME_MOMENT;
    if (sign?.kind === "change" || sign?.kind === "start" || line.clears) {
      if (evidence.closed || evidence.troubled) return true;
      // What comes before the first start is a banner, such as npm's.
      if (evidence.isChatter) return this.#number > 1;
      return sign?.kind === "change" && isLater;
    }
    return isLater && evidence.isServerLog && evidence.isChatter && evidence.heeds(sign);
  }

  /** `line` is what is new in the log. `text` also has the start of the line, if that was read early. */
  add(line: Line, sign: RoundSign | undefined, text: string, now: number): void {
    if (line.clears) this.#evidence.add({ kind: "start" }, text);
    if (sign && this.#evidence.add(sign, text)) {
      this.#noisySince = now;
      this.#sources.record(text, sign, this.#number);
      if (this.#sources.any("working", this.#number)) this.#evidence.resume();
    }
    this.#end = line.end;
    this.#lines.next(line.partial ? { ...line, partial: false, unterminated: true } : line);
    if (!/\S/.test(text)) return;
    if (this.#midLine) this.#lastLines.pop();
    this.#midLine = line.partial;
    if (this.#lastLines.push(text) > LAST_LINES) this.#lastLines.shift();
  }

  finish(): Round {
    const { verdict: own, summary: closingLine, isChatter } = this.#evidence;
    const verdict = own === "passed" && this.#sources.any("failed") ? "unclear" : own;
    const summary = closingLine === undefined || verdict === "unclear" ? undefined : oneLine(closingLine);
    return {
      number: this.#number,
      verdict,
      start: this.start,
      end: this.#end,
      ...(summary !== undefined && { summary }),
      ...this.#shown(verdict, summary ?? ""),
      chatter: isChatter,
    };
  }

  #pausedUntil(now: number): boolean {
    return now - this.#heardAt > this.patience.quiet;
  }

  #shown(verdict: Verdict, summary: string): Shown {
    const maxBytes = Math.floor(this.#maxBytes);
    if (verdict === "passed")
      return { text: firstBytes(summary, Math.min(maxBytes, Buffer.byteLength(summary))), lines: [] };
    if (!this.#evidence.troubled) return { text: lastBytes(this.#lastLines.join("\n"), maxBytes), lines: [] };
    this.#lines.complete();
    return this.#digest;
  }
}
