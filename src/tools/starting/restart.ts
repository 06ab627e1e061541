import { existsSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type KillSignal, killTask, locationOf, type Starting, type Task } from "../../engine/index.ts";
import { checkNameIsFree } from "../../wording/names.ts";
import { killWords, label } from "../../wording/task.ts";
import { checkNotAborted, type ToolContext } from "../calls/call.ts";
import { dependencyOn, startTask } from "./start.ts";

export interface RestartOptions {
  readonly ctx: ExtensionContext;
  readonly by: "model" | "user";
  readonly signal?: KillSignal | undefined;
  readonly abort?: AbortSignal | undefined;
}

/**
 * Starts a task again once it is really gone, with the same name, options and watch, and in the same place. Whatever
 * would keep it from starting is checked before the kill.
 */
export async function restartTask(
  context: ToolContext,
  old: Task,
  { ctx, by, signal, abort }: RestartOptions,
): Promise<Task> {
  const { engine, shell } = context;
  context.checkOwnsBash();
  const spec = { ...old.spec, name: old.name };
  const leftAlone = (why: string): Error => new Error(`${label(old)} ${why}. It was left as it is.`);
  if (old.name && engine.tasks.holderOf(old.name) !== old) checkNameIsFree(engine, old.name);
  if (!old.location && !existsSync(spec.cwd))
    throw leftAlone(`cannot be restarted: its folder ${spec.cwd} does not exist`);
  const plan = await shell.plan(spec, ctx);
  // What it was to start after has been met, unless it never ran.
  const after = (old.execution ? [] : (spec.after ?? [])).flatMap((name) => {
    const task = engine.tasks.get(name);
    return task ? [dependencyOn(name, task)] : [];
  });
  let starting: Starting;
  try {
    const location = locationOf(plan);
    if (old.execution && location !== old.location) {
      throw leftAlone(`ran on ${old.location ?? "this machine"}, but commands now go to ${location ?? "this machine"}`);
    }
    engine.checkCanLog();
    checkNotAborted({ signal: abort });
    const result = await killTask(engine, old, by === "user" ? "killed by user" : "killed by agent", signal);
    if (!result.isGone) throw new Error(`${killWords(old, result)} It was not restarted.`);
    if (abort?.aborted) throw new Error(`${killWords(old, result)} The restart was aborted.`);
    starting = startTask(context, spec, () => plan, { startedBy: by, watch: engine.bookmark(old).watch, after });
  } catch (error) {
    engine.dropPlan(plan);
    throw error;
  }
  await starting.launched;
  return starting.task;
}
