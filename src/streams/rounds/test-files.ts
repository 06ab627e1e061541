import { basename } from "node:path";

/** A file or a package, after a project's label if there is one. */
const NAME = /(?:\|[^|]+\| +|[\w-]+ +(?=\S+\.\w))?(?:\.\/)?([\w@./\\-]*[./][\w./\\-]+)(?=$|[\s:])/.source;
const FAILED = new RegExp(`^\\s*(?:FAIL(?:ED)?\\s+${NAME})`);
const PASSED = new RegExp(`^(?:\\s*PASS|ok| ?[✓✔√])\\s+${NAME}`);
const REMOVED = new RegExp(`\\b(?:removed|deleted)(?::|\\.{3})?\\s+(?:\\[ )?${NAME}`, "i");
/** The runner says that it runs only some files, and perhaps for which change. */
const SELECTS = /^\s*RERUN\b\s*(\S+\.\w+)?|^Ran all test suites (?:related|matching|within)/;
const RUNS_ALL = /^Ran all test suites(?: in \d+ projects)?\.|^\s*RERUN\s+(?:all|rerun all)\b/;
const FILE_COUNT = /^\s*Test (?:Files|Suites)\b.*?(\d+)(?: total|\))$/;
/** One quick test that most lines fail. */
const HINT = /^\s*(?:FAIL|PASS|RERUN|Ran all|Test [FS])|^(?:ok| ?[✓✔√])\s|emoved|eleted/;
const MOST_FILES = 200;

/** `cart`, for both `src/cart.ts` and `test/cart.test.ts`. */
const stemOf = (path: string): string => basename(path).replace(/\..*/, "");

/** What one run says about the files that it tested. */
export class TestedFiles {
  readonly failed = new Set<string>();
  readonly cleared = new Set<string>();
  hasNamedPass = false;
  scope: "all" | "some" | undefined;
  /** The changed file that the run is for. */
  trigger: string | undefined;
  count: number | undefined;

  add(text: string): void {
    if (!HINT.test(text)) return;
    const [failed, passed, removed] = [FAILED, PASSED, REMOVED].map((pattern) => pattern.exec(text)?.[1]);
    const cleared = passed ?? removed;
    if (failed && this.failed.size < MOST_FILES) this.failed.add(failed);
    if (cleared && this.cleared.size < 50 * MOST_FILES) this.cleared.add(cleared);
    this.hasNamedPass ||= passed !== undefined;
    const selects = SELECTS.exec(text);
    if (selects) [this.scope, this.trigger] = ["some", selects[1]];
    if (RUNS_ALL.test(text)) this.scope = "all";
    this.count = Number(FILE_COUNT.exec(text)?.[1]) || this.count;
  }
}

/** The test files that failed and have not passed since, for a runner that reruns only those related to a change. */
export class FailingFiles {
  /** Each with the change that it failed after, and how many files ran then. */
  readonly #files = new Map<string, { readonly trigger: string | undefined; readonly count: number }>();
  /** The most files that one run had. */
  #allCount = 0;
  #hasRunAll = false;

  get names(): string[] {
    return [...this.#files.keys()];
  }

  /** Whether the runner chose some files, and has run more before or has yet to run them all. */
  isPartial({ scope, count = 0 }: TestedFiles): boolean {
    return scope === "some" && !(this.#hasRunAll && count >= this.#allCount);
  }

  /** `isTotalled`: the run got as far as its totals. */
  update(run: TestedFiles, isTotalled: boolean): void {
    const { scope, count = 0, trigger, hasNamedPass } = run;
    const hasAll = scope === "some" ? this.#hasRunAll && count >= this.#allCount : scope === "all" || !hasNamedPass;
    // A runner that does not say which files it runs has run all of them, unless it names fewer than it once did.
    const named = Math.max(count, run.cleared.size + run.failed.size);
    if (isTotalled && (hasAll || (!scope && named >= this.#allCount))) {
      this.#files.clear();
      [this.#allCount, this.#hasRunAll] = [named, named > 0];
    }
    for (const [file, then] of this.#files) {
      // With no file named, the same change or no fewer files are all that can show that it ran again.
      const isRelated = trigger
        ? trigger === then.trigger || stemOf(trigger) === stemOf(file)
        : !then.trigger && count > 0 && count >= then.count;
      if (run.cleared.has(file) || (isTotalled && !hasNamedPass && isRelated)) this.#files.delete(file);
    }
    for (const file of run.failed) if (this.#files.size < MOST_FILES) this.#files.set(file, { trigger, count });
  }
}
