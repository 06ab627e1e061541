import { killTask } from "../streams/task/kill.ts";
import { label } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import { findTask, type ToolCall, type Workbench } from "./call.ts";
import type { Arguments } from "./definitions.ts";
import { checkAllowed } from "./permission.ts";
import { type Result, reply, shapeOf } from "./reply.ts";
import { restartTask } from "./restart.ts";
import { reportStart } from "./start.ts";

export async function bashKill(bench: Workbench, call: ToolCall, args: Arguments<"bash_kill">): Promise<Result> {
  const task = findTask(bench.session, args.id);
  if (!args.restart) {
    const { gone, text } = await killTask(task, "killed by agent", args.signal);
    return reply({ headline: text, data: shapeOf(task), isError: !gone });
  }
  await checkAllowed(bench, call, `Restart ${label(task)}?`, oneLine(task.spec.command, 2000));
  const next = await restartTask(bench, task, { ctx: call.ctx, reason: "killed by agent", signal: args.signal });
  call.claim(next.id);
  const started = await reportStart(bench, call, next);
  const data = { ...shapeOf(next), output: started.data.output };
  return reply({ ...started, headline: `Restarted ${task.id}. ${started.headline}`, data });
}
