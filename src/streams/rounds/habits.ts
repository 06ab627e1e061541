/** How a run ended. All times are in units of `quietMs`. */
export interface Ending {
  /** The words of its last sign, and of its last line. */
  readonly step: string;
  readonly lastLine: string;
}

/** What has followed a closing line within one run. */
export interface Sequel {
  /** The longest silence before it. */
  readonly pause: number;
  /** It was the result of the work: test totals, or the command's exit. */
  readonly isResult: boolean;
}

const MOST_REMEMBERED = 64;

/** What a watcher's earlier runs have shown it to do. */
export class Habits {
  /** A run has ended, and one has passed. */
  hasRun = false;
  hasPassed = false;
  serves = false;
  tests = false;
  /** Whether it says that it has exited or waits, after the closing line. Some tools say so only the first time. */
  signsOff: "never" | "perhaps" | "always" = "never";
  /** Whether it says that it listens. Some servers say so only the first time. */
  saysListening: "never" | "perhaps" | "always" = "never";
  /** The last lines that runs have ended in, by the step that they had reached. */
  readonly #endings = new Map<string, Set<string>>();
  readonly #sequels = new Map<string, Sequel>();

  /** Whether runs end like this, and none has gone on from here. */
  endsAt({ step, lastLine }: Ending): boolean {
    return Boolean(this.#endings.get(step)?.has(lastLine)) && !this.#sequels.has(step);
  }

  /** The longest silence after which a run has gone on from `step`, if one has. */
  pauseAfter(step: string): number | undefined {
    return this.#sequels.get(step)?.pause;
  }

  /** The longest silence after which a run has gone on from any closing line. */
  get longestPause(): number | undefined {
    return this.#sequels.size > 0 ? Math.max(...[...this.#sequels.values()].map(({ pause }) => pause)) : undefined;
  }

  /** Whether a run has ended in this line, whatever its verdict. */
  endsIn(lastLine: string): boolean {
    return [...this.#endings.values()].some((lines) => lines.has(lastLine));
  }

  hasEndedAt(step: string): boolean {
    return this.#endings.has(step);
  }

  /** Whether the result has come after `step` in every run so far. */
  hasResultAfter(step: string): boolean {
    return Boolean(this.#sequels.get(step)?.isResult) && !this.#endings.has(step);
  }

  /** `workedOn`: the command was still busy, so its last line did not show that it was done. */
  ended({ step, lastLine }: Ending, workedOn: boolean): void {
    const lines = this.#endings.get(step) ?? new Set();
    if (!workedOn && lines.size < MOST_REMEMBERED) lines.add(lastLine);
    if (this.#endings.size < MOST_REMEMBERED) this.#endings.set(step, lines);
  }

  wentOn(step: string, { pause, isResult }: Sequel): void {
    const known = this.#sequels.get(step);
    if (!known && this.#sequels.size >= MOST_REMEMBERED) {
      this.#endings.delete(step);
      return;
    }
    this.#sequels.set(step, {
      pause: Math.max(pause, known?.pause ?? 0),
      isResult: isResult || Boolean(known?.isResult),
    });
  }

  /** A run that was taken to have ended at `step` went on. */
  overturned(step: string, sequel: Sequel): void {
    if (sequel.isResult) this.#endings.delete(step);
    this.wentOn(step, sequel);
  }
}
