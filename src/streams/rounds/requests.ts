import type { Pages, Request } from "./pages.ts";
import { type Heard, type Run, SAME_MOMENT } from "./run.ts";

/** Next.js 16 says only in its request log that it compiles. */
const TIMES_COMPILE = /\((?:compile|next\.js): /;

/**
 * Ties a 5xx to a change that is told late. If a page is requested right after a change, Next.js prints `Compiled`
 * after the answer, or not at all.
 */
export class Requests {
  /** The server has shown that it compiles a page when asked. */
  compilesPages = false;
  readonly #pages: Pages;
  #answeredAt = 0;
  #changedAt = Number.NEGATIVE_INFINITY;
  /** The last 5xx, unless its page has been answered since. */
  #failed: { readonly line: Heard; readonly request: Request; readonly run: Run } | undefined;

  constructor(pages: Pages) {
    this.#pages = pages;
  }

  /** Whether `run` has a 5xx that a change could be the cause of. */
  hasFailedIn(run: Run | undefined): boolean {
    return this.compilesPages && run !== undefined && this.#failed?.run === run;
  }

  /** `run` has just read `line`. */
  hear(run: Run, line: Heard): void {
    const { sign, at, text } = line;
    const failed = this.#failed;
    this.compilesPages ||= this.#pages.isUntried || (sign?.kind === "request" && TIMES_COMPILE.test(text));
    if (sign?.kind === "request") {
      this.#answeredAt = at;
      if (sign.status >= 500) this.#failed = { line, request: sign, run };
      else if (sign.path === failed?.request.path) this.#failed = undefined;
      if (!run.evidence.troubled && this.#mayBeOld(at)) this.#pages.isUntried = true;
    } else if (sign?.kind === "rebuilt" && this.#pages.isUntried) {
      this.#changedAt = at;
      if (failed && at - failed.line.at <= SAME_MOMENT) run.addAgain(failed.line, failed.run);
    }
  }

  /** Code changed at `at`, and the server has not said so. Returns whether a 5xx since then fails `begin`'s run. */
  seeEdit(at: number, begin: () => Run): boolean {
    const failed = this.#failed && this.#failed.line.at >= at ? this.#failed : undefined;
    this.#changedAt = Math.max(this.#changedAt, at);
    if (failed || this.#mayBeOld(this.#answeredAt)) this.#pages.changed();
    if (failed) begin().addAgain(failed.line, failed.run);
    return failed !== undefined;
  }

  /** An answer this close to a change may have come from the code before it. */
  #mayBeOld(answeredAt: number): boolean {
    return answeredAt - this.#changedAt <= SAME_MOMENT;
  }
}
