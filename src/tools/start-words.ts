import { isService } from "../streams/task/spec.ts";
import type { Task } from "../streams/task/task.ts";
import { label } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import { isHeadless, type ToolCall, type Workbench } from "./call.ts";
import { wallSeconds } from "./reply.ts";

export const appeared = (text: string, ms: number): string => `"${oneLine(text)}" appeared after ${wallSeconds(ms)} s`;

export const neverAppeared = (text: string): string => `"${oneLine(text)}" never appeared in the output.`;

export const movedToBackground = (task: Task): string =>
  `Command still running after ${Math.round(task.runtimeMs / 1000)} s; moved to the background as task ${label(task)}.`;

function whatFollows({ settings }: Workbench, { ctx }: ToolCall, task: Task): string {
  const outlives = task.poolId ? `It outlives Pi (pool id ${task.poolId}). ` : "";
  if (!isHeadless(ctx)) return `${outlives}A notice will report its end.`;
  if (outlives) return `${outlives}This run does not wait for it; resuming the session reports its end.`;
  if (isService(task.spec)) return "It is stopped when this run ends.";
  const seconds = Math.max(settings.headlessWaitSeconds, task.status.limitSeconds ?? 0);
  return `If you end your turn, this run stays open for up to ${seconds} s and a notice reports its end.`;
}

/** What the model should know about a task that has just begun. */
export function adviceOnStart(bench: Workbench, call: ToolCall, task: Task): string {
  const twin = bench.session.tasks.twinOf(task);
  const { limitSeconds } = task.status;
  const sentences = [
    whatFollows(bench, call, task),
    limitSeconds && `Its time limit is ${limitSeconds} s.`,
    twin && `The same command is already running here as ${label(twin)}.`,
    task.spec.name && !task.name && `The name "${task.spec.name}" was taken meanwhile.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
