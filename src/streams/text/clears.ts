import type { Passage } from "../shapes.ts";

/** A terminal reset, an erased display, or a move to the top corner that erases all below it. */
const CLEAR = /\x1b(?:c|\[[23]J|\[(?:[01]?;[01]?)?[Hf]\x1b\[0?J)/g;

/** Where raw text clears the screen, which cleaning it would hide. */
export function clearsIn(raw: string): Pick<Passage, "clears"> {
  if (!raw.includes("\x1b") || raw.search(CLEAR) < 0) return {};
  return { clears: raw.split("\n").map((line) => line.match(CLEAR)?.length ?? 0) };
}
