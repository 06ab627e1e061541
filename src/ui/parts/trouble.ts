import type { TaskFacts } from "../../engine/index.ts";
import { parseLine } from "../../streams/digest/log-line.ts";
import { type Judgement, judge } from "../../streams/digest/trouble.ts";
import type { Tone } from "../../wording/chat-details.ts";
import { MARKS } from "../chat.ts";

/** A digest puts each line's number in front of it. */
export const LINE_NUMBER = /^\d+: ?/;
/** The line of a digest that stands for those it left out. */
export const SKIPPED = /^\[[^\]]* skipped\]$/;
/** What a line loses in rank for each line between it and a trouble line. What follows one says more than what precedes it. */
const RANK_STEP = { after: 0.1, before: 0.25 };

/** How a task is marked and coloured. */
export interface Look {
  readonly tone: Tone;
  readonly mark: string;
}

/** Why a task that is still running needs the person. */
export interface Trouble extends Look {
  readonly words: string;
  /** The watcher's own closing line. */
  readonly summary?: string | undefined;
  /** A digest that shows the cause. */
  readonly output: string;
}

export const ASKS: Trouble = { tone: "warning", mark: "?", words: "waiting for input", output: "" };

/** A server that has stopped listening, or a watcher whose newest round failed. */
export function troubleOf({ standing, hasEnded }: TaskFacts): Trouble | undefined {
  const { outage, round } = standing;
  const failed = round?.verdict === "failed" ? round : undefined;
  if (hasEnded || !(outage || failed)) return undefined;
  const words = outage ? `not listening${outage.port ? ` on :${outage.port}` : ""}` : `round ${failed?.number} failed`;
  return {
    tone: "error",
    mark: MARKS.error,
    words,
    summary: failed?.summary,
    output: failed?.text || outage?.output || "",
  };
}

export const judgementOf = (line: string): Judgement | undefined =>
  judge(parseLine(0, line.replace(LINE_NUMBER, "")).text);

/** The `count` lines of a digest that say most about the failure, in their order. */
export function mostTelling(digest: string, count: number): string[] {
  const lines = digest.trimEnd().split("\n");
  if (lines.length <= count) return lines;
  const kept = lines.filter((line) => !SKIPPED.test(line));
  const severities = kept.map((line) => judgementOf(line)?.severity ?? 0);
  const rankOf = (index: number): number =>
    Math.max(
      ...severities.map((severity, at) => severity - Math.abs(index - at) * RANK_STEP[index > at ? "after" : "before"]),
    );
  const ranked = kept.map((line, index) => ({ line, index, rank: rankOf(index) })).sort((a, b) => b.rank - a.rank);
  return ranked
    .slice(0, count)
    .sort((a, b) => a.index - b.index)
    .map(({ line }) => line);
}
