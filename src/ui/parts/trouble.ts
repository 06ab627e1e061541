import type { TaskFacts } from "../../engine/index.ts";
import type { DigestLine } from "../../streams/index.ts";
import type { Tone } from "../../wording/chat-details.ts";
import { notReadyWords } from "../../wording/not-ready.ts";
import { plural, stateWords } from "../../wording/task.ts";
import { MARKS } from "../chat.ts";

/** What a line loses in rank for each line between it and a trouble line. What follows one says more than what precedes it. */
const RANK_STEP = { after: 0.1, before: 0.25 };

/** How a task is marked and coloured. */
export interface Look {
  readonly tone: Tone;
  readonly mark: string;
}

/** Why a task needs the person. */
export interface Trouble extends Look {
  readonly words: string;
  /** The watcher's own closing line. */
  readonly summary?: string | undefined;
  /** The lines of a digest that shows the cause. */
  readonly lines: readonly DigestLine[];
}

export const ASKS: Trouble = { tone: "warning", mark: "?", words: "waiting for input", lines: [] };

/** A server that has stopped listening, or a watcher whose newest round failed. */
export function troubleOf({ standing, hasEnded }: TaskFacts): Trouble | undefined {
  const { outage, round, notReady, isBlocked } = standing;
  if (notReady && isBlocked && !hasEnded)
    return { tone: "error", mark: MARKS.error, words: notReadyWords(notReady), lines: outage?.lines ?? [] };
  const failed = round?.verdict === "failed" ? round : undefined;
  if (hasEnded || !(outage || failed)) return undefined;
  const words = outage ? `not listening${outage.port ? ` on :${outage.port}` : ""}` : `round ${failed?.number} failed`;
  return {
    tone: "error",
    mark: MARKS.error,
    words,
    summary: failed?.summary,
    lines: failed?.lines ?? outage?.lines ?? [],
  };
}

/** Short, so that a row has room for the cause. */
function crashWords(facts: TaskFacts): string {
  const { standing, hasGivenUp, restarts } = facts;
  if (standing.crash) return `crashed (code ${standing.crash.code})`;
  return hasGivenUp ? `gave up after ${plural(restarts, "restart")}` : stateWords(facts);
}

/** A service that has ended in failure, or is about to be started again. `lines` is a digest of its last output. */
export const crashOf = (facts: TaskFacts, lines: readonly DigestLine[] = []): Trouble => ({
  tone: "error",
  mark: MARKS.error,
  words: crashWords(facts),
  lines,
});

/** The `count` lines of a digest that say most about the failure, in their order. */
export function mostTelling(lines: readonly DigestLine[], count: number): DigestLine[] {
  const rankOf = (index: number): number =>
    Math.max(
      ...lines.map(({ severity }, at) => severity - Math.abs(index - at) * RANK_STEP[index > at ? "after" : "before"]),
    );
  const ranked = lines.map((line, index) => ({ line, rank: rankOf(index) })).sort((a, b) => b.rank - a.rank);
  const best = new Set(ranked.slice(0, count).map(({ line }) => line));
  return lines.filter((line) => best.has(line));
}
