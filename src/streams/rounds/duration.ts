import { messageIn } from "../text/prefix.ts";

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000 };
const SPAN = /(?:(\d+) ?m(?:in)? ?(?=\d))?(\d+(?:\.\d+)?) ?(ms|milliseconds?|s|secs?|seconds?|m|min)\b/.source;
/** A line that is only there to tell the time. */
const STATED = new RegExp(`^(?:(?:total )?(?:time|duration|elapsed):?|(?:ran \\d+ \\w+|finished) in) +${SPAN}`, "i");
const IN_CLOSING_LINE = new RegExp(`(?:\\b(?:in|after|took) |[(\\t]| - )${SPAN}`);

/** How long a line says that the whole run took, in milliseconds. */
export function durationIn(text: string, isClosing: boolean): number | undefined {
  if (!isClosing && !/time|duration|elapsed| in \d/i.test(text)) return undefined;
  const message = messageIn(text);
  const [, ms] = /^duration_ms:? ([\d.]+)$/.exec(message) ?? [];
  if (ms) return Number(ms) || undefined;
  const [, minutes = 0, count, unit = ""] =
    STATED.exec(message) ?? (isClosing ? IN_CLOSING_LINE.exec(message) : null) ?? [];
  const scale = UNIT_MS[/^(?:ms|mil)/i.test(unit) ? "ms" : unit.charAt(0).toLowerCase()];
  return scale && Number(minutes) * 60_000 + Number(count) * scale;
}
