import type { Finding } from "./collector.ts";
import { templateOf } from "./log-line.ts";

const MAX_RANKED = 200;
/** How fast a score falls with each doubling of these. */
const PENALTY = { repeats: 0.1, kind: 0.1, placeInCluster: 0.4, distanceToEnd: 0.25 };
/** What remains of a score right after a like error, with no trouble soon after, and in a CI step that passed. */
const KEPT = { follower: 0.75, stray: 0.6, survived: 0.4 };
/** Distances, in lines. */
const NEAR = { follower: 10, stray: 30, end: 100, cluster: 300 };

/** A finding, and how likely it is to say why the command failed. */
export type Ranked = Finding & { readonly score: number };

const byScore = (a: Ranked, b: Ranked): number => b.score - a.score || a.line - b.line;
const falloff = (amount: number, penalty: number): number => 1 / (1 + penalty * Math.log2(1 + amount));

/** Entries with one message may differ only in the error that they hold. */
const wordsOf = ({ text, stack = [] }: Finding): string => [text, ...stack].join("\n");

/** A cluster is errors or exits of one template that lie close together. The first of them usually says the most. */
function clustersOf(findings: readonly Finding[]): Finding[][] {
  const groups = Map.groupBy(findings, (it) => (it.trouble && it.role !== "totals" ? templateOf(wordsOf(it)) : it));
  return [...groups.values()].flatMap((group) => {
    const starts = group.flatMap(({ line }, at) =>
      line - (group[at - 1]?.line ?? -Infinity) > NEAR.cluster ? at : [],
    );
    return starts.map((start, at) => group.slice(start, starts[at + 1]));
  });
}

function scored(findings: readonly Finding[], lineCount: number): Ranked[] {
  const troubles = findings.filter(({ trouble }) => trouble);
  // A CI runner marks where each step starts and where one fails.
  const marks = findings.filter(({ text }) => /^##\[(?:group|error)/.test(text));
  const end = marks.findLast(({ trouble }) => trouble)?.line;
  return clustersOf(findings).flatMap((cluster) =>
    cluster.map((finding, place) => {
      const { severity, repeats, kindSeen, line, trouble, role } = finding;
      const next = troubles.findIndex((other) => other.line >= line);
      const last = role === "error" ? troubles[next - 1] : undefined;
      // A command tends to stop soon after what failed it, and to survive what came early.
      const distance = Math.abs((end ?? lineCount) - (cluster.at(-1) as Finding).line) / NEAR.end;
      let score = severity * falloff(distance, PENALTY.distanceToEnd) * falloff(place, PENALTY.placeInCluster);
      if (last && line - last.line <= NEAR.follower && last.severity >= severity) score *= KEPT.follower;
      if (!trouble && (troubles[next]?.line ?? lineCount) - line > NEAR.stray) score *= KEPT.stray;
      if (end && !marks.find((mark) => mark.line >= line)?.trouble) score *= KEPT.survived;
      return {
        ...finding,
        score: score * falloff(repeats.count - 1, PENALTY.repeats) * falloff(kindSeen, PENALTY.kind),
      };
    }),
  );
}

/** From 0 to 1, how much a line adds to those whose words are counted in `uses`. Counts its words in turn. */
function novelty(text: string, uses: Map<string, number>): number {
  const words = new Set(text.match(/\p{L}{3,}/gu) ?? [""]);
  let fresh = 0;
  for (const word of words) {
    const used = (uses.get(word) ?? 0) + 1;
    fresh += 1 / used;
    uses.set(word, used);
  }
  return (fresh / words.size) ** 0.7;
}

/** The best findings first. One that mostly repeats the words of better ones drops back, and a copy drops out. */
export function rank(findings: readonly Finding[], lineCount: number): Ranked[] {
  const uses = new Map<string, number>();
  const texts = new Set<string>();
  return scored(findings, lineCount)
    .sort(byScore)
    .filter((it) => it.role !== "step" && !texts.has(wordsOf(it)) && texts.add(wordsOf(it)))
    .slice(0, MAX_RANKED)
    .map((finding) => ({ ...finding, score: finding.score * novelty(wordsOf(finding), uses) }))
    .sort(byScore);
}
