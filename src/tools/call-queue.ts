interface Entry {
  readonly keys: Set<string>;
  readonly twinKey: string | undefined;
  result: Promise<unknown>;
}

/** Runs calls on one task in source order, while calls on other tasks overlap. */
export class CallQueue {
  readonly #entries = new Set<Entry>();

  /**
   * Runs `work` after the earlier calls that share a key, and at once if there are none. `work` can `claim` one more
   * key. If the call just before it has the same `twinKey`, both get that call's result.
   */
  run<T>(given: readonly string[], work: (claim: (key: string) => void) => Promise<T>, twinKey?: string): Promise<T> {
    const keys = new Set(given.map((key) => key.trim().toLowerCase()));
    const earlier: Entry[] = [];
    for (const entry of this.#entries) {
      if (![...keys].some((key) => entry.keys.has(key))) continue;
      earlier.push(entry);
      for (const alias of entry.keys) keys.add(alias);
    }
    const previous = earlier.at(-1);
    if (twinKey !== undefined && previous?.twinKey === twinKey) return previous.result as Promise<T>;

    const start = async (): Promise<T> => work((key) => keys.add(key));
    const result = previous ? Promise.allSettled(earlier.map((entry) => entry.result)).then(start) : start();
    const entry = { keys, twinKey, result };
    this.#entries.add(entry);
    return result.finally(() => this.#entries.delete(entry));
  }
}
