import { merge, type Observable, ReplaySubject, Subject } from "rxjs";
import type { ExecutionEvent } from "./execution.ts";

/** Enough for what arrives before the first subscriber does. */
const REPLAYED_OUTPUT_BYTES = 2 ** 20;

/** A command's events for any subscriber, however late. Of output, only the start is replayed, to bound memory. */
export class EventReplay {
  readonly #replayed = new ReplaySubject<ExecutionEvent>();
  readonly #passing = new Subject<ExecutionEvent>();
  readonly events: Observable<ExecutionEvent> = merge(this.#replayed, this.#passing);
  #outputBytes = 0;

  next(event: ExecutionEvent): void {
    const isOutput = event.type === "unlogged";
    (isOutput && this.#outputBytes > REPLAYED_OUTPUT_BYTES ? this.#passing : this.#replayed).next(event);
    if (isOutput) this.#outputBytes += event.bytes.length;
  }

  complete(): void {
    this.#passing.complete();
    this.#replayed.complete();
  }
}
