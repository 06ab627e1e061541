import { EMPTY, filter, type Observable } from "rxjs";
import { firstWithin } from "../../streams/time.ts";
import { EventReplay } from "../event-replay.ts";
import type { ExecutionEvent, ExitEvent } from "../execution.ts";

/** Puts a command's events in order, whatever reports them: the first exit wins, and `closed` comes once, after it. */
export class ExitLatch {
  readonly #events = new EventReplay();
  readonly events: Observable<ExecutionEvent> = this.#events.events;
  #hasExited = false;
  #isDrained = false;
  #delayOf: () => Observable<unknown> = () => EMPTY;
  #firstExit: ExitEvent | undefined;

  get isClosed(): boolean {
    return this.#hasExited && this.#isDrained;
  }

  /** Holds the exit back until `delayOf` completes, so that word of what caused it can come first. */
  delayExit(delayOf: () => Observable<unknown>): void {
    this.#delayOf = delayOf;
  }

  next(event: ExecutionEvent): void {
    if (event.type !== "exit") this.#pass(event);
    else if (!this.#firstExit) {
      this.#firstExit = event;
      this.#delayOf().subscribe({ complete: () => this.#pass(event) });
    }
  }

  /** Nothing more can be reported. */
  complete(): void {
    this.next({ type: "exit", outcome: { kind: "unknown" } });
    this.next({ type: "closed" });
  }

  #pass(event: ExecutionEvent): void {
    if (this.isClosed) return;
    this.#hasExited ||= event.type === "exit";
    this.#isDrained ||= event.type === "closed";
    if (event.type !== "closed") this.#events.next(event);
    if (!this.isClosed) return;
    this.#events.next({ type: "closed" });
    this.#events.complete();
  }
}

/** Whether the command's exit comes within `ms`, or has come. */
export const exitsWithin = async (events: Observable<ExecutionEvent>, ms: number): Promise<boolean> =>
  (await firstWithin(ms, events.pipe(filter(({ type }) => type === "exit")))) !== undefined;
