import type { Line } from "../shapes.ts";
import { type Habits, NO_HABITS } from "./evidence.ts";
import { OpenRound, type Round } from "./open-round.ts";
import { type Patience, SHORTEST_QUIET } from "./patience.ts";
import { type RoundSign, signOf } from "./signs.ts";
import { Sources } from "./sources.ts";

export type RoundEvent =
  | { readonly kind: "began"; readonly number: number; readonly start: number }
  | { readonly kind: "ended"; readonly round: Round };

const framesOf = ({ text, frames }: Line): readonly string[] => frames ?? (text === "" ? [] : [text]);

/** Text that was erased counts, since a read may have come before the erasure. */
const showsAnything = (line: Line): boolean =>
  Boolean(line.clears) || [line.text, ...(line.frames ?? [])].some((frame) => /\S/.test(frame));

/** What `line` has gained since it was read as `earlier`. */
function restOf(line: Line, earlier: Line | undefined): Line {
  if (earlier?.start !== line.start) return line;
  return {
    ...line,
    text: line.text.startsWith(earlier.text) ? line.text.slice(earlier.text.length) : line.text,
    frames: line.frames?.slice(framesOf(earlier).length) ?? [],
    start: Math.min(earlier.end, line.end),
    clears: Math.max(0, (line.clears ?? 0) - (earlier.clears ?? 0)),
  };
}

/** Divides a log's lines into rounds. It has no timers: its owner tells it when the log is quiet. */
export class RoundCutter {
  readonly #maxBytes: number;
  readonly #now: () => number;
  readonly #sources = new Sources();
  #round: OpenRound | undefined;
  #count = 0;
  #heardAt = 0;
  #habits: Habits = NO_HABITS;
  /** The end of the last finished line. */
  #position = 0;
  /** The unfinished line, if it has grown since it was last read. */
  #unfinished: Line | undefined;
  /** The unfinished line as it was last read. A prompt that ends one round shares its line with the next. */
  #readEarly: Line | undefined;

  /** `now` counts in units of `quietMs`. */
  constructor(maxBytes: number, now: () => number) {
    this.#maxBytes = maxBytes;
    this.#now = now;
  }

  /** How long the open round, if there is one, waits for more output. */
  get patience(): Patience | undefined {
    return this.#round?.patience;
  }

  push(lines: readonly Line[]): RoundEvent[] {
    const events = (lines[0]?.start ?? this.#position) < this.#position ? this.#startAgain() : [];
    const now = this.#now();
    // Output that shows nothing, such as a cursor switched on, must not date the next round back to it.
    if (!this.#round && now - this.#heardAt > SHORTEST_QUIET) this.#readEarly = this.#unfinished ?? this.#readEarly;
    this.#heardAt = now;
    if (this.#round?.isOverdue(now)) events.push(...this.end());
    for (const line of lines) {
      this.#unfinished = line.partial ? line : undefined;
      if (line.partial) this.#open(restOf(line, this.#readEarly), now, events);
      else this.#read(line, now, events);
    }
    this.#round?.hear(now);
    return events;
  }

  /** Reads the unfinished line, which has stood long enough to mean what it says. */
  readUnfinished(): RoundEvent[] {
    const events: RoundEvent[] = [];
    if (this.#unfinished) this.#read(this.#unfinished, this.#now(), events);
    this.#unfinished = undefined;
    return events;
  }

  end(): RoundEvent[] {
    const round = this.#round;
    if (!round) return [];
    this.#round = undefined;
    this.#habits = round.habits;
    return [{ kind: "ended", round: round.finish() }];
  }

  /** The file was truncated or replaced. */
  #startAgain(): RoundEvent[] {
    this.#position = 0;
    this.#readEarly = this.#unfinished = undefined;
    return this.end();
  }

  #open(line: Line, now: number, events: RoundEvent[]): void {
    if (this.#round || !showsAnything(line)) return;
    const began = { number: ++this.#count, start: line.start };
    this.#round = new OpenRound(began, { habits: this.#habits, sources: this.#sources }, this.#maxBytes, now);
    events.push({ kind: "began", ...began });
  }

  #read(line: Line, now: number, events: RoundEvent[]): void {
    const rest = restOf(line, this.#readEarly);
    this.#readEarly = line.partial ? line : undefined;
    if (!line.partial) this.#position = line.end;
    let sign: RoundSign | undefined = signOf(rest.text);
    if (this.#round?.endsBefore(rest, sign, now)) events.push(...this.end());
    this.#open(rest, now, events);
    if (!this.#round) return;
    const text = line.start < this.#round.start ? rest.text : line.text;
    if (text !== rest.text) sign = signOf(text);
    this.#round.add(rest, sign, text, now);
  }
}
