import { splitPrefix } from "../text/prefix.ts";
import type { RoundSign } from "./signs.ts";

const MOST_SOURCES = 16;

type State = "working" | "passed" | "failed";

interface Source {
  readonly state: State;
  /** The round in which it last spoke. */
  readonly round: number;
  readonly hasPassed: boolean;
}

const STATES: Partial<Record<RoundSign["kind"], State>> = {
  change: "working",
  start: "working",
  built: "passed",
  done: "passed",
  exited: "passed",
  listening: "passed",
  failed: "failed",
};

function stateAfter(sign: RoundSign): State | undefined {
  if (sign.kind !== "counts") return STATES[sign.kind];
  return sign.unfinished ? "working" : sign.failed ? "failed" : "passed";
}

/** The latest state of each watcher that shares a log, so that one's pass does not hide another's failure. */
export class Sources {
  readonly #sources = new Map<string, Source>();

  /** A name counts from its first closing line. */
  record(text: string, sign: RoundSign, round: number): void {
    if (sign.kind === "listening") this.#forgetRestarters();
    const [name, state] = [splitPrefix(text).source, stateAfter(sign)];
    if (name === undefined || state === undefined) return;
    const known = this.#sources.get(name);
    if (!known && (state === "working" || this.#sources.size >= MOST_SOURCES)) return;
    this.#sources.set(name, { state, round, hasPassed: state === "passed" || Boolean(known?.hasPassed) });
  }

  /** Whether the log is shared, and one of its watchers is in `state`. With `round`, only since that began. */
  any(state: State, round?: number): boolean {
    const matches = (source: Source): boolean => source.state === state && source.round === (round ?? source.round);
    return this.#sources.size > 1 && [...this.#sources.values()].some(matches);
  }

  /** Whether `text` is from a watcher that has yet to join `round`, which another has closed. */
  joins(text: string, round: number): boolean {
    const source = this.#sources.get(splitPrefix(text).source ?? "");
    return source?.hasPassed === true && source.round !== round && this.#anyIn(round);
  }

  #anyIn(round: number): boolean {
    return [...this.#sources.values()].some((source) => source.round === round);
  }

  /** A tool such as nodemon prints its name on a crash but never on a pass, so it is forgotten once the server listens. */
  #forgetRestarters(): void {
    for (const [name, { state, hasPassed }] of this.#sources) {
      if (state === "working" && !hasPassed) this.#sources.delete(name);
    }
  }
}
