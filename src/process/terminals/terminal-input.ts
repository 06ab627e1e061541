import { exhaustMap, Subject, takeWhile } from "rxjs";
import { every } from "../../streams/time.ts";
import type { Input } from "../execution.ts";
import type { Pty } from "./pty.ts";

const RETRY_MS = 5;
const END_OF_INPUT = "\x04";

/** Typing into a terminal. What the program does not take yet waits here. */
export class TerminalInput implements Input {
  open = true;
  readonly #sink: Pty["write"];
  readonly #stalls = new Subject<void>();
  #waiting: Buffer = Buffer.alloc(0);
  #atLineStart = true;

  constructor(sink: Pty["write"]) {
    this.#sink = sink;
    this.#stalls.pipe(exhaustMap(() => every(RETRY_MS).pipe(takeWhile(() => !this.#flush())))).subscribe();
  }

  get backlog(): number {
    return this.#waiting.length;
  }

  write(text: string | Buffer): void {
    if (!this.open) return;
    this.#waiting = Buffer.concat([this.#waiting, Buffer.from(text)]);
    this.#atLineStart = /[\r\n\x03\x04]$/.test(text.toString());
    if (!this.#flush()) this.#stalls.next();
  }

  /** In the middle of a line, the first ctrl+d only hands that line over. */
  end(): void {
    this.write(END_OF_INPUT.repeat(this.#atLineStart ? 1 : 2));
  }

  close(): void {
    this.open = false;
    this.#waiting = Buffer.alloc(0);
  }

  /** Returns whether everything has gone out. */
  #flush(): boolean {
    while (this.#waiting.length > 0) {
      const written = this.#sink(this.#waiting);
      if (written === 0) return false;
      this.#waiting = this.#waiting.subarray(written);
    }
    return true;
  }
}
