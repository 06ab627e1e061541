import { defaultIfEmpty, defer, filter, map, type OperatorFunction, take } from "rxjs";
import type { Passage } from "../shapes.ts";
import { countLines } from "../text/lines.ts";

/**
 * The raw offset at which line `number` (from 1) starts, or `undefined` if the log is shorter. For a line that
 * a roll has dropped, it is that of the next line that is left.
 */
export function findLine(number: number): OperatorFunction<Passage, number | undefined> {
  return (passages) =>
    defer(() => {
      let nextLine = 1;
      const offsetIn = (passage: Passage): number | undefined => {
        const first = passage.gap?.nextLine ?? nextLine;
        if (number <= first) return passage.start;
        nextLine = first + countLines(passage.text);
        return number < nextLine ? passage.lineEnds()[number - first - 1] : undefined;
      };
      return passages.pipe(
        map(offsetIn),
        filter((offset) => offset !== undefined),
        take(1),
        defaultIfEmpty(undefined),
      );
    });
}
