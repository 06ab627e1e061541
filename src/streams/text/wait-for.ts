import { defer, filter, type MonoTypeOperatorFunction, take } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { withoutColours } from "./clean.ts";
import { regexGuard } from "./line-matcher.ts";
import { checkCleaned } from "./lines.ts";

function everyFrameOf(piece: Passage | Line): string {
  if ("everyFrame" in piece) return piece.everyFrame;
  return (piece.frames?.join("\r") ?? piece.text) + (piece.partial || piece.unterminated ? "" : "\n");
}

type Finder = (text: string, isPartial: boolean) => boolean;

function textFinder(wanted: string): Finder {
  if (typeof wanted !== "string" || wanted === "")
    throw new RangeError("waitFor: the text must not be empty, and must be a string or a RegExp");
  let before = "";
  return (text, isPartial) => {
    const seen = before + text;
    if (!isPartial) before = seen.slice(-wanted.length);
    return seen.includes(wanted);
  };
}

function regexFinder(regex: RegExp): Finder {
  const guard = regexGuard(regex.source, "regex of waitFor");
  // Unlike `test`, `search` keeps no position between calls.
  const matches = (frame: string): boolean => frame.search(regex) >= 0;
  const inLine = (line: string): boolean => (line === "" ? [line] : line.split("\r").filter(Boolean)).some(matches);
  const inAnyLine = (text: string): boolean => text.replace(/\n$/, "").split("\n").some(inLine);
  return (text) => text !== "" && guard(text, () => inAnyLine(text));
}

/**
 * Emits the passage or line in which a plain substring or a regex first matches, and completes. It sees every frame
 * of a redrawn line and matches across reads. A regex is tried on one line at a time. If the source ends first, it
 * completes without a value.
 *
 * Straight after `sanitize()` it matches an unfinished line at once.
 */
export function waitFor<T extends Passage | Line>(pattern: string | RegExp): MonoTypeOperatorFunction<T> {
  return (source) =>
    defer(() => {
      const finds = pattern instanceof RegExp ? regexFinder(pattern) : textFinder(pattern);
      const matches = (piece: T): boolean => {
        checkCleaned("waitFor", piece);
        return finds(withoutColours(everyFrameOf(piece)), piece.partial);
      };
      return source.pipe(filter(matches), take(1));
    });
}
