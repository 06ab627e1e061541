import { isAbsolute, relative } from "node:path";
import type { TaskFacts } from "../engine/index.ts";
import type { Round } from "../streams/index.ts";
import { oneLine } from "../streams/text/clean.ts";

/** `round 3 passed: Found 0 errors.` The output of any other verdict goes below it. */
export function roundWords(round: Round, isKnown = false): string {
  const { number, verdict, summary, isPartial, unheard, stillFailing } = round;
  if (isKnown) return `round ${number} failed: still failing as before`;
  if (stillFailing) return `round ${number} unclear (an earlier failure may still stand)`;
  if (verdict === "unclear") return `round ${number} unclear (no line says that it passed or failed)`;
  const silent = unheard && oneLine(unheard.map((name) => name.replace(/:$| +\|$/, "")).join(", "), 120);
  const scope = silent ? ` (no result yet from ${silent})` : isPartial ? " (only related test files ran)" : "";
  return `round ${number} ${verdict}${scope}${verdict === "passed" && summary ? `: ${oneLine(summary).replace(/\.$/, "")}` : ""}`;
}

export const roundOutput = ({ verdict, text }: Round): string => (verdict === "passed" ? "" : text);

export const MAYBE_SILENT = "If it is silent on success, make it print a result: `… && echo OK || echo FAILED`.";

function pathIn(cwd: string, path: string): string {
  const within = relative(cwd, path);
  return oneLine(isAbsolute(within) ? path : within, 120);
}

/** Why a watcher that has come to rest has no verdict on the files as they are. */
export function noRunWords({ spec, standing: { unseen, missed } }: TaskFacts): string {
  const change = missed ?? unseen;
  const file = change?.path && pathIn(spec.cwd, change.path);
  if (file && change.isDeleted) return `no rebuild since ${file} was removed`;
  if (missed?.wasBusy)
    return `${file ? `${file} changed` : "your command ran"} during its last run, and it has not run again`;
  if (file && (missed || change.by !== "edit")) return `no rebuild since ${file} changed`;
  return `no rebuild since your last ${change?.by === "edit" ? "edit" : "command"}`;
}

/** What to do about that. */
export function noRunAdvice({ spec, standing: { round, missed, hasPassed } }: TaskFacts): string | undefined {
  if (missed?.importer) return `${pathIn(spec.cwd, missed.importer)} still imports it.`;
  if (missed?.isDeleted) return "Restart it with bash_kill, to see whether it works without that file.";
  if (missed?.wasBusy)
    return `To make it run, ${missed.path ? `touch ${pathIn(spec.cwd, missed.path)}` : "touch a file"}, then wait again.`;
  if (!spec.server && !hasPassed) return MAYBE_SILENT;
  if (missed) return "It should run for that file, so it may have lost its watch: restart it with bash_kill.";
  // One that starts again for a change does not wait to be asked.
  return spec.server && !(round?.isRestart && round.number > 1)
    ? "It may not watch that file, or may compile only on request."
    : undefined;
}

function lackOf(cwd: string, doubt: TaskFacts["doubts"][number]): string {
  if (doubt.kind === "no run")
    return `not run since ${pathIn(cwd, doubt.path)} ${doubt.isDeleted ? "was removed" : "changed"}`;
  return doubt.kind === "partial run" ? "run only related test files" : "not said that it passed";
}

/** For the result of a command with `after`, which may have met old or untested code. */
export function doubtWords({ spec, doubts }: TaskFacts): string | undefined {
  const words = doubts.map((doubt) => `${oneLine(doubt.name, 80)} had ${lackOf(spec.cwd, doubt)}`);
  return words.length > 0 ? `When it started, ${words.join(", and ")}.` : undefined;
}

/** For a result that did not wait for a verdict. */
export function staleRoundWords({
  hasEnded,
  standing: { round, isFresh, isPending, unseen },
}: TaskFacts): string | undefined {
  if (hasEnded || !round || isFresh || !unseen) return undefined;
  return `Its last round is older than ${unseen.by === "other" ? "the" : "your"} last change${isPending ? "; wait gives the new verdict" : ""}.`;
}
