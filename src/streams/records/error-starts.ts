import { isTrouble } from "../digest/trouble.ts";
import type { Line } from "../shapes.ts";
import { Grouper } from "./grouper.ts";

export const KEPT_ERRORS = 100;

type Placed = Pick<Line, "text" | "start">;

/** Keeps the raw offsets of the newest records that are trouble. */
export class ErrorStarts {
  readonly #grouper = new Grouper<Placed>();
  readonly #starts: number[] = [];

  add(line: Placed): void {
    this.#keep(this.#grouper.push(line));
  }

  finish(): number[] {
    this.#keep(this.#grouper.flush());
    return this.#starts;
  }

  #keep(records: readonly Placed[][]): void {
    for (const lines of records) {
      const error = lines.find(({ text }) => isTrouble(text));
      if (error && this.#starts.push(error.start) > KEPT_ERRORS) this.#starts.shift();
    }
  }
}
