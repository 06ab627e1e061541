import { splitPrefix } from "../text/prefix.ts";
import { entryOf } from "./entry.ts";
import { LEVELS } from "./level.ts";
import { entryLines } from "./readable.ts";

type LineTest = (line: string) => boolean;

/** Three letters are enough, as people write `ERR` too. */
const LEVEL_START = new RegExp(LEVELS.map((level) => level.slice(0, 3)).join("|"), "i");
/** What a time and a level add. A regex is only known to be harmless on text about as long as the printed line. */
const ADDED_LENGTH = 16;

export const mayNameLevel = (pattern: string): boolean => LEVEL_START.test(pattern);

/** Widens the test of `pattern` to JSON lines that pass it by their level as notices show it: `ERROR` for `"level":50`. */
export function orByShownLevel(pattern: string, test: LineTest): LineTest {
  if (!mayNameLevel(pattern)) return test;
  return (line) => {
    if (test(line)) return true;
    // A runner's prefix may hide the opening brace.
    if (!line.startsWith("{") && !line.endsWith("}")) return false;
    const parts = splitPrefix(line);
    const { level, ...rest } = entryOf(parts) ?? {};
    if (!level || !rest.fields) return false;
    const passes = ([head]: [string, ...string[]]): boolean =>
      test((parts.prefix + head).slice(0, line.length + ADDED_LENGTH));
    // The level must make the difference, or a pattern that leaves out some printed text would let every line through.
    return passes(entryLines({ level, ...rest })) && !passes(entryLines(rest));
  };
}
