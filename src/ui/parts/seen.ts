// What the person has seen of each task. It outlives `/reload`, as the tasks do.
import { processWide, type Task } from "../../engine/index.ts";
import { KEPT_ERRORS } from "../../streams/records/error-starts.ts";
import { plural } from "../../wording/task.ts";

const seenEnds = processWide("seen-ends/1", () => new WeakSet<Task>());

/** The person has the task's output before them. That says nothing of a crash that comes later. */
export const markSeen = (task: Task): void => void (task.facts.hasEnded && seenEnds.add(task));

export const wasSeen = (task: Task): boolean => seenEnds.has(task);

/** The tasks whose end the chat has shown, or is about to. After `/reload` none is shown again. */
export const endsInChat: WeakSet<Task> = processWide("own-ends-shown/1", () => new WeakSet<Task>());

/** The size of each task's log when the person last had it open. */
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
