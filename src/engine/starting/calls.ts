import { BehaviorSubject, defer, finalize, type Observable, Subject } from "rxjs";

/** Who or what moved a foreground command to the background. */
export type Promoter = "timer" | "idle" | "user" | "message" | "waitFor";

/** A `bash` call that is holding the model up. */
export interface Call {
  readonly startedAt: number;
  /** Whether a steering message may end it. */
  readonly yieldsToMessage: boolean;
  promote(by: Promoter): void;
}

/** From this age a call shows the hint, and gives way to a steering message. */
export const LONG_CALL_MS = 2000;

/** The calls in flight, which the person can move to the background. */
export class Calls {
  readonly changes: Observable<readonly Call[]>;
  readonly #calls = new BehaviorSubject<readonly Call[]>([]);

  constructor() {
    this.changes = this.#calls.asObservable();
  }

  /** Counts as a call in flight while subscribed, and emits when the person promotes it. */
  track(startedAt: number, yieldsToMessage: boolean): Observable<Promoter> {
    return defer(() => {
      const promotions = new Subject<Promoter>();
      const call: Call = { startedAt, yieldsToMessage, promote: (by) => promotions.next(by) };
      this.#calls.next([...this.#calls.value, call]);
      return promotions.pipe(finalize(() => this.#calls.next(this.#calls.value.filter((other) => other !== call))));
    });
  }

  /** Returns how many there were. */
  promoteAll(): number {
    const calls = this.#calls.value;
    for (const call of calls) call.promote("user");
    return calls.length;
  }

  yieldToMessage(now: number): void {
    const long = this.#calls.value.filter(({ startedAt }) => now - startedAt >= LONG_CALL_MS);
    for (const call of long) if (call.yieldsToMessage) call.promote("message");
  }
}
