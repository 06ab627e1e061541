import type { TaskFacts } from "../engine/index.ts";

/** What a running task's line in a list says of its health and its verdict. */
export function standingWords({ standing: { outage, round, hasPrintedSinceRound } }: TaskFacts): string[] {
  const since = hasPrintedSinceRound ? " (it has printed more since)" : "";
  return [...(outage ? ["not listening"] : []), ...(round ? [`round ${round.number} ${round.verdict}${since}`] : [])];
}
