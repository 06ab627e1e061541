import { becomesReady } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { shapeOf } from "../wording/shape.ts";
import { killWords, label, restartedTask } from "../wording/task.ts";
import { checkAllowed, type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { reportStart } from "./starting/start-report.ts";

export async function bashKill(context: ToolContext, call: ToolCall, args: Arguments<"bash_kill">): Promise<Result> {
  const task = taskOf(context, args.id);
  if (!args.restart) {
    const result = await context.engine.kill(task, "model", args.signal);
    return reply({ headline: killWords(task.facts, result), data: shapeOf(task.facts), isError: !result.isGone });
  }
  await checkAllowed(context, call, `Restart ${label(task)}?`, oneLine(task.spec.command, 2000));
  const next = restartedTask(
    task,
    await context.engine.restart(task, { by: "model", signal: args.signal, abort: call.signal }),
  );
  call.claim(next);
  const started = await reportStart(context, call, next, !becomesReady(next.spec));
  const data = { ...shapeOf(next.facts), output: started.data.output };
  return reply({ ...started, headline: `Restarted ${task.id}. ${started.headline}`, data });
}
