import { parseLine } from "../digest/log-line.ts";
import { mayHoldTrouble } from "../digest/trouble.ts";
import type { Line } from "../shapes.ts";
import { Names } from "./names.ts";
import { OpenRound, type RoundEnd } from "./open-round.ts";
import { LONGEST_QUIET, type Patience, SHORTEST_QUIET } from "./patience.ts";
import type { Heard } from "./run.ts";
import { LONGEST_SIGN, listeningIn, signOf, signOfEntry } from "./signs.ts";
import { Steps, type StepWait } from "./steps.ts";
import type { PageLoad, VitePage } from "./vite.ts";
import type { EndCause, Watcher } from "./watcher.ts";
import { Watchers } from "./watchers.ts";

export type RoundEvent =
  | { readonly kind: "began"; readonly number: number; readonly start: number }
  /** The open round has shown its first trouble. */
  | { readonly kind: "troubled"; readonly start: number }
  /** The open round is a restart, one of several commands' or a page's load, which a server's open port says nothing of. */
  | { readonly kind: "working"; readonly start: number }
  /** A server that compiles on request has answered with a 5xx, so its owner should look for `edits`. */
  | { readonly kind: "requestFailed"; readonly start: number }
  | ({ readonly kind: "ended" } & RoundEnd);

interface CutterOptions {
  readonly maxBytes: number;
  readonly quietMs: number;
  /** Its owner tells it whether the command's port is open. */
  readonly isServer: boolean;
  /** Its owner loads the pages that it asks for. */
  readonly loadsPages: boolean;
  /** The scheduler's time. */
  now(): number;
}

const isResting = ({ vite, run }: Watcher): boolean => !vite.page && run?.evidence.isChatter !== false;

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

function hear(whole: string, { clears }: Line, at: number, names: Names): Heard {
  const { source, text: unprefixed } = names.read(whole.slice(0, LONGEST_SIGN));
  // Only a line that may be trouble is worth parsing.
  const logged = mayHoldTrouble(whole) ? parseLine(0, whole) : undefined;
  const text = (logged?.stack ? logged.text.slice(0, LONGEST_SIGN) : unprefixed).trimEnd();
  const sign =
    (logged?.level ? signOfEntry(text, logged.level, logged.stack !== undefined) : signOf(text)) ?? listeningIn(whole);
  return { whole, text, source, sign, clears: Boolean(clears), at };
}

/** Divides a log's lines into rounds. It has no timers: its owner tells it when the log is quiet. */
export class RoundCutter {
  readonly #options: CutterOptions;
  readonly #watchers: Watchers;
  readonly #steps: Steps;
  readonly #names = new Names();
  #round: OpenRound | undefined;
  /** The last round that was said to be `working`. */
  #workingIn: OpenRound | undefined;
  #count = 0;
  #heardAt = 0;
  /** The end of the last finished line. */
  #position = 0;
  /** The unfinished line, if it has grown since it was last read. */
  #unfinished: Line | undefined;
  /** The unfinished line as it was last read. A prompt that ends one round shares its line with the next. */
  #readEarly: Line | undefined;

  constructor(options: CutterOptions) {
    this.#options = options;
    this.#watchers = new Watchers(options.isServer);
    this.#steps = new Steps(this.#now());
  }

  /** How long the open round, if there is one, waits for more output. */
  get patience(): Patience | undefined {
    if (!this.#round) return undefined;
    // A load has a shorter limit of its own.
    return this.pagesToLoad.length > 0 ? { quiet: LONGEST_QUIET, busy: 0 } : this.#watchers.patience;
  }

  /** The pages that have to be loaded. An open round waits for them. */
  get pagesToLoad(): VitePage[] {
    return this.#vites.flatMap(({ vite }) => vite.page ?? []);
  }

  /** There is a Vite server, and it is not at work on a change already. */
  get mayHaveUnnamedChange(): boolean {
    return this.#vites.some(isResting);
  }

  get #vites(): Watcher[] {
    return this.#options.loadsPages ? this.#watchers.all.filter(({ vite }) => vite.isServing) : [];
  }

  /** The steps that the open round would wait for, with the times in the scheduler's milliseconds. */
  get stepWait(): StepWait | undefined {
    const wait = this.#steps.waitFor(this.#watchers.runs);
    return wait && { since: wait.since * this.#options.quietMs, until: wait.until * this.#options.quietMs };
  }

  /** The number of the open round, while it needs to know whether the port is open. */
  get roundAskingForPort(): number | undefined {
    return this.#round && this.#watchers.needsPort ? this.#count : undefined;
  }

  /** An unfinished line has yet to be read. */
  get hasUnfinished(): boolean {
    return this.#unfinished !== undefined && showsAnything(restOf(this.#unfinished, this.#readEarly));
  }

  /** Opens the first round of a server, which may start without a word. */
  begin(): RoundEvent[] {
    return [this.#begin(0, this.#now())];
  }

  seePort(isOpen: boolean): void {
    this.#watchers.seePort(isOpen, this.#now());
  }

  seeBusy(): void {
    this.#watchers.seeBusy();
  }

  seeStep(isRunning: boolean): void {
    this.#steps.see(isRunning);
  }

  seeChange(): void {
    for (const { vite } of this.#vites.filter(isResting)) vite.checkAgain(this.#now());
  }

  seeLoad(page: VitePage, load: PageLoad | undefined): RoundEvent[] {
    const watcher = this.#vites.find(({ vite }) => vite.page === page);
    const shown = watcher?.vite.loaded(load, watcher.last?.verdict === "failed");
    if (!watcher || !shown) return [];
    const now = this.#now();
    watcher.begin(now).seeLoad(shown, now);
    return this.#tell(shown.verdict === "failed" ? "troubled" : "working", now);
  }

  /** Whether a server that compiles on request has yet to show what it makes of an edit. `at` is in the scheduler's time. */
  needsEdit(at: number): boolean {
    return this.#untriedSince(at).length > 0;
  }

  seeEdit(at: number): RoundEvent[] {
    const now = this.#now();
    const failing = this.#untriedSince(at).filter((watcher) => watcher.seeEdit(at / this.#options.quietMs, now));
    return failing.length > 0 ? this.#tell("troubled", now) : [];
  }

  push(lines: readonly Line[]): RoundEvent[] {
    const events = (lines[0]?.start ?? this.#position) < this.#position ? this.#startAgain() : [];
    const now = this.#now();
    // Output that shows nothing, such as a cursor switched on, must not date the next round back to it.
    if (!this.#round && now - this.#heardAt > SHORTEST_QUIET) this.#readEarly = this.#unfinished ?? this.#readEarly;
    this.#heardAt = now;
    if (this.#round?.isOverdue(now) && this.pagesToLoad.length === 0) events.push(...this.end("quiet"));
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

  end(cause: EndCause): RoundEvent[] {
    const round = this.#round;
    this.#round = undefined;
    if (!round) return [];
    this.#steps.finish(this.#watchers.runs, cause === "quiet", this.#now());
    return [{ kind: "ended", ...round.finish(cause) }];
  }

  /** In units of `quietMs`. */
  #now(): number {
    return this.#options.now() / this.#options.quietMs;
  }

  #untriedSince(at: number): Watcher[] {
    return this.#watchers.all.filter((watcher) => watcher.isUntriedSince(at / this.#options.quietMs));
  }

  /** For news that came from outside the log, and so may have to begin a round. */
  #tell(kind: "troubled" | "working", now: number): RoundEvent[] {
    const { start } = this.#round ?? { start: this.#position };
    return [...(this.#round ? [] : [this.#begin(start, now)]), { kind, start }];
  }

  /** The file was truncated or replaced. */
  #startAgain(): RoundEvent[] {
    this.#position = 0;
    this.#readEarly = this.#unfinished = undefined;
    return this.end("interrupted");
  }

  #open(line: Line, now: number, events: RoundEvent[]): void {
    if (!this.#round && showsAnything(line)) events.push(this.#begin(line.start, now));
  }

  #begin(start: number, now: number): RoundEvent {
    const began = { number: ++this.#count, start };
    this.#round = new OpenRound(began, this.#watchers, this.#options, now);
    return { kind: "began", ...began };
  }

  #read(line: Line, now: number, events: RoundEvent[]): void {
    const rest = restOf(line, this.#readEarly);
    this.#readEarly = line.partial ? line : undefined;
    if (!line.partial) this.#position = line.end;
    const whole = hear(line.text, rest, now, this.#names);
    // The name of a line that was read early is not printed again.
    const heard = rest === line ? whole : { ...hear(rest.text, rest, now, this.#names), source: whole.source };
    // The errors that a load brings out belong to the round that it is for.
    const isOfLoad = heard.sign?.kind === "trouble" && this.pagesToLoad.length > 0;
    if (!isOfLoad && this.#round?.endsBefore(heard)) events.push(...this.end("interrupted"));
    this.#open(rest, now, events);
    if (!this.#round) return;
    const wasTroubled = this.#watchers.isTroubled;
    this.#round.add(rest, line.start < this.#round.start ? heard : whole);
    if (!wasTroubled && this.#watchers.isTroubled) events.push({ kind: "troubled", start: this.#round.start });
    if (heard.sign?.kind === "request" && this.#watchers.all.some(({ hasFailedRequest }) => hasFailedRequest))
      events.push({ kind: "requestFailed", start: this.#round.start });
    if (this.#workingIn === this.#round || !(this.#watchers.isAtWork || this.pagesToLoad.length > 0)) return;
    this.#workingIn = this.#round;
    events.push({ kind: "working", start: this.#round.start });
  }
}
