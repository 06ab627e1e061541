import { type Engine, isService, type Task } from "../streams/task/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { label } from "./task.ts";

export const wallSeconds = (ms: number): number => Math.round(ms / 100) / 10;

export const appeared = (text: string, ms: number): string => `"${oneLine(text)}" appeared after ${wallSeconds(ms)} s`;

export const neverAppeared = (text: string): string => `"${oneLine(text)}" never appeared in the output.`;

export const movedToBackground = (task: Task): string =>
  `Command still running after ${Math.round(task.runtimeMs / 1000)} s; moved to the background as task ${label(task)}.`;

function whatFollows(task: Task, headlessWaitSeconds: number | undefined): string {
  const outlives = task.poolId ? `It outlives Pi (pool id ${task.poolId}). ` : "";
  if (headlessWaitSeconds === undefined) return `${outlives}A notice will report its end.`;
  if (outlives) return `${outlives}This run does not wait for it; resuming the session reports its end.`;
  if (isService(task.spec)) return "It is stopped when this run ends.";
  const seconds = Math.max(headlessWaitSeconds, task.state.limitSeconds ?? 0);
  return `If you end your turn, this run stays open for up to ${seconds} s and a notice reports its end.`;
}

/** What the model should know about a task that has just begun. `headlessWaitSeconds` is for print and JSON modes. */
export function startAdvice({ tasks }: Engine, task: Task, headlessWaitSeconds?: number): string {
  const twin = tasks.twinOf(task);
  const { limitSeconds } = task.state;
  const sentences = [
    whatFollows(task, headlessWaitSeconds),
    limitSeconds && `Its time limit is ${limitSeconds} s.`,
    twin && `The same command is already running here as ${label(twin)}.`,
    task.spec.name && !task.name && `The name "${task.spec.name}" was taken meanwhile.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
