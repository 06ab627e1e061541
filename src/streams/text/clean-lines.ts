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
