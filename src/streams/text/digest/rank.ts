import type { Sighting } from "./collector.ts";

const MAX_RANKED = 200;
const WORD = /\p{L}{3,}/gu;
/** Trouble lines this close together are one burst. */
const BURST_LINES = 10;
/** How fast a score falls with each doubling of a line's repeats, of its kind, and of its distance from the end. */
const PENALTY = { repeats: 0.25, kind: 0.2, distance: 0.2 };
const DISTANCE_UNIT = 100;
/** What remains of a score, for a line that follows in a burst, a hint with no trouble after it, and each near copy. */
const KEPT = { follower: 0.7, stray: 0.6, nearCopy: 0.7 };
const LEAD_UP_LINES = 30;
const NEAR_COPY_WORDS = 5;

/** A sighting, and how likely it is to say why the command failed. */
export interface Ranked {
  readonly sighting: Sighting;
  readonly score: number;
}

const byScore = (a: Ranked, b: Ranked): number => b.score - a.score || a.sighting.line - b.sighting.line;
const falloff = (amount: number, penalty: number): number => 1 / (1 + penalty * Math.log2(1 + amount));

/** Scores each line by severity, rarity and position. */
function scoreAlone(sightings: readonly Sighting[], lineCount: number): Ranked[] {
  const troubleLines = sightings.filter(({ trouble }) => trouble).map(({ line }) => line);
  let troubleSeen = 0;
  return sightings.map((sighting) => {
    const { severity, tally, kindSeen, line, trouble } = sighting;
    const rarity = falloff(tally.count - 1, PENALTY.repeats) * falloff(kindSeen, PENALTY.kind);
    // A command tends to stop soon after what failed it, and to survive what came early.
    const lateness = falloff((lineCount - line) / DISTANCE_UNIT, PENALTY.distance);
    // The first of a burst is the cause more often than the lines that follow from it.
    const follows = line - (troubleLines[troubleSeen - 1] ?? -BURST_LINES) <= BURST_LINES && !sighting.closing;
    const stray = !trouble && (troubleLines[troubleSeen] ?? lineCount) - line > LEAD_UP_LINES;
    if (trouble) troubleSeen++;
    return { sighting, score: severity * rarity * lateness * (follows ? KEPT.follower : 1) * (stray ? KEPT.stray : 1) };
  });
}

/** From 0 to 1, how much a line adds to those whose words are counted in `uses`. Counts its words in turn. */
function novelty(text: string, uses: Map<string, number>): number {
  const words = new Set(text.match(WORD) ?? [""]);
  let fresh = 0;
  let unseen = 0;
  let copies = Number.POSITIVE_INFINITY;
  for (const word of words) {
    const used = uses.get(word) ?? 0;
    fresh += 1 / (1 + used);
    if (used === 0) unseen++;
    else copies = Math.min(copies, used);
    uses.set(word, used + 1);
  }
  const isNearCopy = unseen <= 1 && words.size >= NEAR_COPY_WORDS;
  return (fresh / words.size) ** 0.7 * (isNearCopy ? KEPT.nearCopy ** copies : 1);
}

/** The best sightings first. One that mostly repeats the words of better ones drops back, and a copy drops out. */
export function rank(sightings: readonly Sighting[], lineCount: number): Ranked[] {
  const uses = new Map<string, number>();
  const texts = new Set<string>();
  return scoreAlone(sightings, lineCount)
    .sort(byScore)
    .filter(({ sighting: { text } }) => !texts.has(text) && texts.add(text))
    .slice(0, MAX_RANKED)
    .map(({ sighting, score }) => ({ sighting, score: score * novelty(sighting.text, uses) }))
    .sort(byScore);
}
