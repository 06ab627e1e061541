import { defaultIfEmpty, defer, filter, map, type OperatorFunction, take } from "rxjs";
import type { Passage } from "../shapes.ts";
import { countLines } from "../text/lines.ts";

/** The raw offset at which line `number` (from 1) starts, or `undefined` if the log is shorter. */
export function findLine(number: number): OperatorFunction<Passage, number | undefined> {
  return (passages) =>
    defer(() => {
      let toPass = number - 1;
      const offsetIn = (passage: Passage): number | undefined => {
        if (toPass === 0) return passage.start;
        const count = countLines(passage.text);
        toPass -= count;
        return toPass < 0 ? passage.lineEnds()[toPass + count - 1] : undefined;
      };
      return passages.pipe(
        map(offsetIn),
        filter((offset) => offset !== undefined),
        take(1),
        defaultIfEmpty(undefined),
      );
    });
}
