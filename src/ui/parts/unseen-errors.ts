import { processWide, type Task } from "../../engine/index.ts";
import { KEPT_ERRORS } from "../../streams/records/error-starts.ts";
import { plural } from "../../wording/task.ts";

/** The size of each task's log when the person last had it open. It outlives `/reload`, as the tasks do. */
const seenUpTo = processWide("seen-logs/1", () => new WeakMap<Task, number>());

export function markLogSeen(task: Task): void {
  seenUpTo.set(task, task.log.written());
}

/** `3 new errors`, for those that a service has logged since the person last looked at its log. */
export function unseenErrorWords(task: Task): string | undefined {
  const count = task.facts.errorStarts.filter((start) => start >= (seenUpTo.get(task) ?? 0)).length;
  if (count === 0) return undefined;
  return count < KEPT_ERRORS ? plural(count, "new error") : `${KEPT_ERRORS - 1}+ new errors`;
}
