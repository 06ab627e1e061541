import { setTimeout as sleep } from "node:timers/promises";
import { isGone, isHeld, type LogError } from "../../streams/errors.ts";
import { compress } from "../../streams/log/compress.ts";
import type { TaskLog } from "./task-log.ts";

/** A session's end waits this long for its last logs. One that takes longer stays plain. */
const LAST_CALL_MS = 500;

/** Gzips finished logs, one at a time. */
export class Archive {
  readonly #logError: LogError;
  readonly #closing = new AbortController();
  #queue: Promise<void> = Promise.resolve();

  constructor(logError: LogError) {
    this.#logError = logError;
  }

  add(log: TaskLog, delayMs = 0): void {
    const due = delayMs > 0 && sleep(delayMs, undefined, { ref: false });
    const { signal } = this.#closing;
    this.#queue = this.#queue
      .then(() => due)
      .then(() => (signal.aborted ? undefined : compress(log.path, signal)))
      .catch((error) => void (signal.aborted || isGone(error) || isHeld(error) || this.#logError("gzip", error)));
  }

  async close(): Promise<void> {
    AbortSignal.timeout(LAST_CALL_MS).addEventListener("abort", () => this.#closing.abort());
    await this.#queue;
  }
}
