import type { Pages, Request } from "./pages.ts";
import { type Heard, type Run, SAME_MOMENT } from "./run.ts";

/** Next.js 16 says only in its request log that it compiles. */
const TIMES_COMPILE = /\((?:compile|next\.js): /;

interface Failure {
  readonly line: Heard;
  readonly path: string;
  /** The run that read it. */
  readonly run: Run;
}

/**
 * Ties a 5xx to a change where the log's order does not. If a page is requested right after a change, Next.js prints
 * `Compiled` after the answer, or not at all.
 */
export class Requests {
  /** The server has shown that it compiles a page when asked. */
  compilesPages = false;
  readonly #pages: Pages;
  #answeredAt = 0;
  #changedAt = Number.NEGATIVE_INFINITY;
  /** The last 5xx, unless its page has been answered since. */
  #failure: Failure | undefined;

  constructor(pages: Pages) {
    this.#pages = pages;
  }

  /** Whether `run` has a 5xx that a change could be the cause of. */
  hasFailedIn(run: Run | undefined): boolean {
    return this.compilesPages && run !== undefined && this.#failure?.run === run;
  }

  /** `run` has just read `line`. */
  hear(run: Run, line: Heard): void {
    const { sign, at, text } = line;
    this.compilesPages ||= this.#pages.isUntried || (sign?.kind === "request" && TIMES_COMPILE.test(text));
    if (sign?.kind === "request") this.#hearRequest(run, line, sign);
    if (sign?.kind !== "rebuilt" || !this.compilesPages) return;
    this.#changedAt = at;
    const failure = this.#failure;
    if (failure && this.#pages.isUntried && at - failure.line.at <= SAME_MOMENT) this.#blameChange(failure, run);
  }

  /** Code changed at `at`, and nothing is known to have failed since. Returns whether a 5xx now fails `begin`'s run. */
  seeEdit(at: number, begin: () => Run): boolean {
    this.#changedAt = Math.max(this.#changedAt, at);
    if (this.#failure && this.#failure.line.at >= at) return this.#blameChange(this.#failure, begin());
    if (this.#mayBeOld(this.#answeredAt)) this.#pages.changed();
    return false;
  }

  #hearRequest(run: Run, line: Heard, { path, status }: Request): void {
    const before = path === this.#failure?.path ? this.#failure : undefined;
    this.#answeredAt = line.at;
    if (status >= 500) {
      this.#failure = { line, path, run };
      // A change may have come while the earlier failure's round was still open.
      if (before && before.line.at <= this.#changedAt) this.#blameChange(this.#failure, run);
      return;
    }
    if (before) this.#failure = undefined;
    if (!run.evidence.troubled && this.#mayBeOld(line.at)) this.#pages.isUntried = true;
  }

  #blameChange(failure: Failure, run: Run): boolean {
    this.#pages.changed();
    return run.addAgain(failure.line, failure.run);
  }

  /** An answer this close to a change may have come from the code before it. */
  #mayBeOld(answeredAt: number): boolean {
    return answeredAt - this.#changedAt <= SAME_MOMENT;
  }
}
