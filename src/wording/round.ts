import type { Round } from "../streams/index.ts";
import { oneLine } from "../streams/text/clean.ts";

/** `round 3 passed: Found 0 errors.` The output of any other verdict goes below it. */
export function roundWords({ number, verdict, summary }: Round): string {
  if (verdict === "unclear") return `round ${number} unclear (no line says that it passed or failed)`;
  return `round ${number} ${verdict}${verdict === "passed" && summary ? `: ${oneLine(summary).replace(/\.$/, "")}` : ""}`;
}

export const roundOutput = ({ verdict, text }: Round): string => (verdict === "passed" ? "" : text);

export const MAYBE_SILENT = "If it is silent on success, make it print a result: `… && echo OK || echo FAILED`.";

/** Why a watcher that printed nothing after an edit may have seen it all the same. */
export function silenceWords(isServer: boolean, older: Round | undefined): string | undefined {
  if (isServer) return "A dev server may compile only on request.";
  return older?.verdict === "passed" ? undefined : MAYBE_SILENT;
}
