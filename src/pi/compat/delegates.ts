import type { BashOperations } from "@earendil-works/pi-coding-agent";

// Loaded at start-up, so nothing here imports the streams.

interface Delegate {
  resolveOperations(): BashOperations | undefined;
}

/** The extensions that have offered, with `bash:delegate`, to run commands somewhere else. */
export class Delegates {
  /** Newest first. The event names no sender, so the stack of its listener is kept: the sender's file is on it. */
  #offers: { delegate: Delegate; stack: string }[] = [];

  register(data: unknown): void {
    const delegate = data as Delegate | undefined;
    if (typeof delegate?.resolveOperations !== "function")
      throw new Error("bash:delegate was rejected: it has no resolveOperations.");
    this.#offers.unshift({ delegate, stack: new Error().stack ?? "" });
  }

  /** Whether the extension in this file has made an offer. */
  includes(path: string): boolean {
    return this.#offers.some(({ stack }) => stack.includes(`${path}:`));
  }

  /** How to run a command now, or `undefined` if it is local. */
  operations(): BashOperations | undefined {
    for (const { delegate } of this.#offers) {
      const operations = delegate.resolveOperations();
      if (operations) return operations;
    }
    return undefined;
  }
}
