import type { Round } from "../streams/index.ts";
import { oneLine } from "../streams/text/clean.ts";

/** `round 3 passed: Found 0 errors.` The output of any other verdict goes below it. */
export function roundWords({ number, verdict, summary }: Round): string {
  if (verdict === "unclear") return `round ${number} unclear (no line says that it passed or failed)`;
  return `round ${number} ${verdict}${verdict === "passed" && summary ? `: ${oneLine(summary).replace(/\.$/, "")}` : ""}`;
}

export const roundOutput = ({ verdict, text }: Round): string => (verdict === "passed" ? "" : text);
