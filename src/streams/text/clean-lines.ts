import type { Passage } from "../shapes.ts";
import { hasControls, stripAllButColours, stripControls, withoutColours } from "./clean.ts";
import { type Cleaned, LineReplay } from "./line-replay.ts";

/** A line with none of these reads the same once its escape sequences are simply removed. */
const NEEDS_REPLAY = /[\0\b\r]|\x1b[78M]|(?:\x1b\[|\x9b)(?:[\d;]*[@-HPX`abdefsu]|[12]K)/;

export const asPlain = (text: string): Cleaned => ({ text, everyFrame: text, summary: text, isPlain: true });

function stripped(raw: string, keepColors: boolean): Cleaned {
  const text = keepColors ? stripAllButColours(raw) : stripControls(raw);
  return { text, everyFrame: text, summary: text };
}

/** Cleans any number of lines. There are as many newlines in the result as in `raw`. */
export function cleanLines(raw: string, keepColors: boolean): Cleaned {
  const uncoloured = keepColors ? raw : withoutColours(raw);
  // A terminal turns a program's own CRLF into two returns and a newline.
  const lines = uncoloured.includes("\r") ? uncoloured.replace(/\r\r?\n/g, "\n") : uncoloured;
  if (!lines.includes("\r") && !hasControls(lines)) return asPlain(lines);
  if (!NEEDS_REPLAY.test(lines)) return stripped(lines, keepColors);
  if (!lines.includes("\n")) return new LineReplay(lines, keepColors);
  const texts: string[] = [];
  const frames: string[] = [];
  for (const line of lines.split("\n")) {
    const { text, everyFrame } = NEEDS_REPLAY.test(line)
      ? new LineReplay(line, keepColors)
      : stripped(line, keepColors);
    texts.push(text);
    frames.push(everyFrame);
  }
  return { text: texts.join("\n"), everyFrame: frames.join("\n") };
}

/** A terminal reset, an erased display, or a move to the top corner that erases all below it. */
const CLEAR = /\x1b(?:c|\[[23]J|\[(?:[01]?;[01]?)?[Hf]\x1b\[0?J)/g;

/** Where raw text clears the screen, which cleaning it would hide. */
export function clearsIn(raw: string): Pick<Passage, "clears"> {
  if (!raw.includes("\x1b") || raw.search(CLEAR) < 0) return {};
  return { clears: raw.split("\n").map((line) => line.match(CLEAR)?.length ?? 0) };
}
