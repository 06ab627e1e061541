import type { Ranked } from "./rank.ts";
import { isBlank, type Offer, type Row } from "./rows.ts";
import { isPassedTest, judge, WARNING_SEVERITY } from "./trouble.ts";

type Side = "above" | "below";

/** How context loses worth on one side of a line. */
interface Reach {
  /** This many lines are worth almost as much as the line itself. */
  readonly near: number;
  /** The share of its neighbour's worth that a line keeps, when indented deeper than the sighting and when not. */
  readonly nested: number;
  readonly level: number;
}

const MESSAGE: Record<Side, Reach> = {
  above: { near: 1, nested: 0.85, level: 0.6 },
  below: { near: 2, nested: 0.9, level: 0.78 },
};
/** What a step printed just before it gave up is the reason, in whatever words. */
const CLOSING: Record<Side, Reach> = {
  above: { near: 3, nested: 0.85, level: 0.85 },
  below: { near: 0, nested: 0.7, level: 0.4 },
};
/** The share of worth that is kept by the near lines together, across each sort of line, and around a weak hint. */
const KEPT = { near: 0.9, blank: 0.9, repeat: 0.6, unrelated: 0.3, byWeakHint: 0.6 };
/** The share that is restored by the first file position below a message, and by a line that has a hint itself. */
const RESTORED = { location: 0.7, hint: 0.6 };
/** The start of a line is enough to tell what sort it is, and judging hundreds in full would be slow. */
const JUDGED_LENGTH = 120;
const NEGLIGIBLE = 0.03;
const WEAK_SEVERITY = 0.4;
const LOCATION = /\w\.[a-z]{1,6}(?::\d|\(\d|", line \d)/;

const indentOf = (text: string): number => text.length - text.trimStart().length;
const withoutDigits = (text: string): string => text.replace(/\d+/g, "");

/** Offers ever more lines on one side of a sighting, as far as they seem to belong to it. */
export function contextOffers({ sighting, score }: Ranked, side: Side): Offer[] {
  const stored = sighting[side].split("\n").slice(0, -1);
  const texts = side === "below" ? stored : stored.reverse();
  const step = side === "below" ? 1 : -1;
  const rows: Row[] = [sighting.text, ...texts].map((text, at) => ({ line: sighting.line + step * at, text }));
  const reach = (sighting.closing ? CLOSING : MESSAGE)[side];
  const indent = indentOf(sighting.text);
  const seen = new Set([withoutDigits(sighting.text)]);
  const offers: Offer[] = [];
  let seeksLocation = side === "below" && sighting.trouble && !sighting.closing && !LOCATION.test(sighting.text);
  let share = sighting.severity < WEAK_SEVERITY ? KEPT.byWeakHint : 1;
  for (const [at, text] of texts.entries()) {
    if (isBlank(text)) {
      if (offers.length >= reach.near) share *= KEPT.blank;
      continue;
    }
    if (text === rows[at]?.text || (share < NEGLIGIBLE && !seeksLocation)) break;
    const shape = withoutDigits(text);
    const severity = judge(text.slice(0, JUDGED_LENGTH))?.severity ?? 0;
    if (isPassedTest(text) || (!sighting.closing && severity === WARNING_SEVERITY)) {
      share *= KEPT.unrelated;
      seeksLocation = false;
    } else if (seen.has(shape)) share *= KEPT.repeat;
    else if (offers.length < reach.near) share *= KEPT.near ** (1 / reach.near);
    else if (severity > 0 && share > KEPT.unrelated) share = Math.max(share, RESTORED.hint);
    else share *= indentOf(text) > indent ? reach.nested : reach.level;
    seen.add(shape);
    if (seeksLocation && LOCATION.test(text)) {
      share = Math.max(share, RESTORED.location);
      seeksLocation = false;
    }
    offers.push({ worth: score * share, rows: () => rows.slice(0, at + 2) });
  }
  return offers;
}
