import type { Task, TaskFacts } from "../../engine/index.ts";
import type { Digest } from "../../streams/index.ts";

/** The digest under a heading, unless `shown` already has its trouble lines or, if it has none, its last line. */
export function digestUnlessShown({ text, lines }: Pick<Digest, "text" | "lines">, shown: string): string | undefined {
  const trouble = lines.filter((line) => line.trouble);
  const needed = trouble.length > 0 ? trouble : lines.slice(-1);
  return needed.every((line) => shown.includes(line.text.trim())) ? undefined : `[Why it failed:]\n${text.trimEnd()}`;
}

/** Why a task failed, for a result that reports the failure but whose `shown` output does not say why. */
export async function missingReason(task: Task, facts: TaskFacts, shown: string): Promise<string | undefined> {
  if (!facts.hasFailed) return undefined;
  const found = await task.output.digest().catch(() => undefined);
  return found && digestUnlessShown(found, shown);
}
