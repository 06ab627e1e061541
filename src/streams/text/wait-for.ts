import { defer, filter, type MonoTypeOperatorFunction, take } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { withoutColours } from "./clean.ts";
import { checkCleaned } from "./lines.ts";

function everyFrameOf(piece: Passage | Line): string {
  if ("everyFrame" in piece) return piece.everyFrame;
  return (piece.frames?.join("\r") ?? piece.text) + (piece.partial || piece.unterminated ? "" : "\n");
}

/**
 * Emits the passage or line in which the plain substring `text` first appears, and completes. It sees every frame
 * of a redrawn line and matches across reads. If the source ends first, it completes without a value.
 *
 * Straight after `sanitize()` it matches an unfinished line at once.
 */
export function waitFor<T extends Passage | Line>(text: string): MonoTypeOperatorFunction<T> {
  return (source) =>
    defer(() => {
      if (typeof text !== "string" || text === "")
        throw new RangeError("waitFor: the text must not be empty, and must be a string");
      let before = "";
      const matches = (piece: T): boolean => {
        checkCleaned("waitFor", piece);
        const seen = before + withoutColours(everyFrameOf(piece));
        if (!piece.partial) before = seen.slice(-text.length);
        return seen.includes(text);
      };
      return source.pipe(filter(matches), take(1));
    });
}
