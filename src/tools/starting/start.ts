import type { Dependency, Planner, Starting, StartOptions, Task, TaskSpec } from "../../engine/index.ts";
import { checkNameIsFree } from "../../wording/names.ts";
import { dependencyWords } from "../../wording/start.ts";
import type { ToolContext } from "../calls/call.ts";

export const dependencyOn = (name: string, task: Task | Promise<Task | undefined>): Dependency => ({
  task: Promise.resolve(task),
  explain: (failed) => dependencyWords(name, failed),
});

/** Starts a task, unless its name is taken or there are too many. */
export function startTask(
  { engine, settings, checkOwnsBash }: ToolContext,
  spec: TaskSpec,
  plan: Planner,
  options?: StartOptions,
): Starting {
  checkOwnsBash();
  if (spec.name) checkNameIsFree(engine, spec.name);
  if (engine.activeCount >= settings.maxTasks) {
    throw new Error(`Too many running tasks: the limit (maxTasks) is ${settings.maxTasks}. Wait for one, or kill one.`);
  }
  return engine.start(spec, plan, options);
}
