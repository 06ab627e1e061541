import type { Task, TaskFacts } from "../../engine/index.ts";
import { errorCountWords } from "../../streams/digest/tally.ts";
import type { Digest } from "../../streams/index.ts";
import { readable } from "../../streams/records/readable.ts";

const squeezed = (text: string): string => text.replace(/\s+/g, "");

/** The digest under a heading, unless `shown` already has its trouble lines or, if it has none, its last line. */
export function digestUnlessShown(
  { text, lines, errors }: Pick<Digest, "text" | "lines" | "errors">,
  shown: string,
): string | undefined {
  const trouble = lines.filter((line) => line.trouble);
  const needed = trouble.length > 0 ? trouble : lines.slice(-1);
  const seen = squeezed(
    shown
      .split("\n")
      .flatMap((line) => readable(line))
      .join(""),
  );
  if (needed.every((line) => seen.includes(squeezed(line.text)))) return undefined;
  const count = errorCountWords(errors);
  return `[Why it failed:]\n${text.trimEnd()}${count ? `\n[${count}]` : ""}`;
}

/** Why a task failed, for a result that reports the failure but whose `shown` output does not say why. */
export async function missingReason(task: Task, facts: TaskFacts, shown: string): Promise<string | undefined> {
  if (!facts.hasFailed) return undefined;
  const found = await task.output.brief().catch(() => undefined);
  return found && digestUnlessShown(found, shown);
}
