import type { Pattern, Watch } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";

export const patternWords = ({ text, regex = "" }: Pattern, limit = 80): string =>
  text ? `"${oneLine(text, limit)}"` : `/${oneLine(regex, limit)}/`;

/** Empty for a watch that asks for nothing. */
export function watchWords(watch: Watch): string {
  const { text, regex, repeat, killOnMatch, every, mute } = watch;
  const how = repeat ? "repeatedly" : killOnMatch ? "then killing it" : "once";
  const parts = [
    (text || regex) && `watching for ${patternWords(watch)}, ${how}`,
    every && `progress every ${every} s`,
    mute && "its end is muted",
  ];
  return parts.filter(Boolean).join("; ");
}
