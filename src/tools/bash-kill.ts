import { becomesReady, killTask } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { killWords, label } from "../wording/task.ts";
import { type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { checkAllowed } from "./calls/permission.ts";
import { type Result, reply, shapeOf } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { restartTask } from "./starting/restart.ts";
import { reportStart } from "./starting/start-report.ts";

export async function bashKill(context: ToolContext, call: ToolCall, args: Arguments<"bash_kill">): Promise<Result> {
  const task = taskOf(context, args.id);
  if (!args.restart) {
    const result = await killTask(context.engine, task, "killed by agent", args.signal);
    return reply({ headline: killWords(task, result), data: shapeOf(task), isError: !result.isGone });
  }
  await checkAllowed(context, call, `Restart ${label(task)}?`, oneLine(task.spec.command, 2000));
  const next = await restartTask(context, task, {
    ctx: call.ctx,
    by: "model",
    signal: args.signal,
    abort: call.signal,
  });
  call.claim(next);
  const started = await reportStart(context, call, next, !becomesReady(next.spec));
  const data = { ...shapeOf(next), output: started.data.output, round: started.data.round };
  return reply({ ...started, headline: `Restarted ${task.id}. ${started.headline}`, data });
}
