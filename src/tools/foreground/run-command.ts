import type { BashOperations } from "@earendil-works/pi-coding-agent";
import {
  aborts,
  awaitedPattern,
  commandEnvironment,
  type Dependency,
  type ForegroundRun,
  LAUNCHER_ERROR,
  LOG_FOLDER_ERROR,
  type TaskSpec,
} from "../../engine/index.ts";
import { codeOf, messageOf } from "../../streams/errors.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import type { OutputCollector } from "./output.ts";
import { promotions } from "./promotion.ts";

type Exec = BashOperations["exec"];

/** Runs the model's command in the engine. A plain one that cannot run there goes to a delegate, or runs with no log. */
export async function runCommand(
  context: ToolContext,
  call: ToolCall,
  { spec, after, script }: { spec: TaskSpec; after: readonly Dependency[]; script: string },
  options: Parameters<Exec>[2],
  { onChunk, shownUpTo }: OutputCollector,
): Promise<ForegroundRun | Awaited<ReturnType<Exec>>> {
  const { engine, shell } = context;
  const { signal, env = process.env } = options;
  let offset = 0;
  const onData = (bytes: Buffer): void => {
    onChunk({ bytes, offset, reset: false });
    offset += bytes.length;
  };
  const withoutLog = (exec: Exec): ReturnType<Exec> =>
    exec(script, spec.cwd, { ...options, env: commandEnvironment(env, false), onData });

  if (signal?.aborted) throw new Error("aborted");
  const isPlain = !awaitedPattern(spec) && after.length === 0;
  const delegate = isPlain && (await shell.delegateFor(engine, spec, call.ctx, signal));
  if (delegate) return withoutLog(delegate.exec);
  const plan = shell.planFor(spec, script, env, call.ctx);
  try {
    return await engine.run(spec, plan, {
      after,
      abort: aborts(signal),
      promotions: (task) => promotions(context, call, task),
      onTask: call.claim,
      onChunk,
      shownUpTo,
    });
  } catch (error) {
    if (isPlain && codeOf(error) === LOG_FOLDER_ERROR && !("route" in plan)) {
      engine.logError("log folder", error);
      return withoutLog(shell.unloggedExec);
    }
    if (!isPlain || codeOf(error) !== LAUNCHER_ERROR) throw error;
    context.warn(`${messageOf(error)} Commands run through Pi's own bash, and only in the foreground.`);
    return withoutLog(shell.plainExec);
  }
}
