import stripAnsi from "strip-ansi";

const COLOUR = /\x1b\[[\d;:]*m/g;
const AROUND_COLOUR = /(\x1b\[[\d;:]*m)/;
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/;
const CONTROL_BUT_COLOUR = /[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\[[\d;:]*m)/;
const LEFTOVER = /\x1b\[[0-?]*|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]+/g;
// Titles, links and the like run to a terminator, and must not swallow a newline on the way.
const OPEN_ENDED_SEQUENCE = /\x1b[\]PX^_k]|[\x90\x98\x9d-\x9f]/;

export const withoutColours = (text: string): string => text.replace(COLOUR, "");

/** Whether `text` has an escape sequence, or a control character other than newline, tab and carriage return. */
export const hasControls = (text: string): boolean => CONTROL.test(text);

/** Removes escape sequences and control characters, except newline, tab and carriage return. */
export function stripControls(raw: string): string {
  // Most logs hold nothing but colours, and the simple pattern is several times faster.
  const text = withoutColours(raw);
  if (!CONTROL.test(text)) return text;
  const stripped = OPEN_ENDED_SEQUENCE.test(text) ? text.split("\n").map(stripAnsi).join("\n") : stripAnsi(text);
  return stripped.replace(LEFTOVER, "");
}

/** As `stripControls`, but colour (SGR) sequences stay. */
export function stripAllButColours(raw: string): string {
  if (!CONTROL_BUT_COLOUR.test(raw)) return raw;
  return raw
    .split(AROUND_COLOUR)
    .map((part, index) => (index % 2 ? part : stripControls(part)))
    .join("");
}

/** Any text as one harmless line of at most `limit` characters, with newlines shown as ` ⏎ `. */
export function oneLine(raw: string, limit = 200): string {
  const head = raw.trim().slice(0, limit * 8);
  const text = stripControls(head.toWellFormed())
    .replace(/\r\n|[\r\n\u2028\u2029]/g, " ⏎ ")
    .replaceAll("\t", " ");
  const characters = [...text];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join("")}…` : text;
}
