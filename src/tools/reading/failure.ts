import type { Task, TaskFacts } from "../../engine/index.ts";
import { isTrouble } from "../../streams/digest/trouble.ts";

/** A digest's line without its line number. */
const bare = (line: string): string => line.replace(/^\s*\d+[:|-]? ?/, "").trim();

/** `digest` under a heading, unless `shown` already has its trouble lines or, if it has none, its last line. */
export function lackedBy(shown: string, digest: string): string | undefined {
  const lines = digest.split("\n").map(bare).filter(Boolean);
  const trouble = lines.filter(isTrouble);
  const needed = trouble.length > 0 ? trouble : lines.slice(-1);
  return needed.every((line) => shown.includes(line)) ? undefined : `[Why it failed:]\n${digest.trimEnd()}`;
}

/** Why a task failed, for a result that reports the failure but whose `shown` output does not say why. */
export async function missingReason(task: Task, facts: TaskFacts, shown: string): Promise<string | undefined> {
  if (!facts.hasFailed) return undefined;
  const found = await task.output.digest().catch(() => undefined);
  return lackedBy(shown, found?.text ?? "");
}
