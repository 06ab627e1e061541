import { becomesReady } from "../engine/index.ts";
import { type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { type Draft, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { runForeground } from "./foreground/foreground.ts";
import { reportStart, reportWaiting } from "./starting/start-report.ts";

export async function bash(context: ToolContext, call: ToolCall, args: Arguments<"bash">): Promise<Draft> {
  const spec = context.engine.stacks.completed(context.engine.specOf(args, call.ctx.cwd), call.stack);
  context.engine.check(spec);
  const after = (spec.after ?? []).map((name) => ({
    name,
    task: call.startedEarlier(name) ?? Promise.resolve(taskOf(context, name)),
  }));
  const returnsAtOnce = Boolean(args.background) && (after.length > 0 || !becomesReady(spec));
  const isCommand = !returnsAtOnce && !(spec.server || spec.watcher || spec.stdin || spec.detach || spec.service);
  if (isCommand) return runForeground(context, call, spec, after);
  const { task, launched } = context.engine.start(spec, { after });
  call.claim(task);
  await launched;
  const result = reply(await reportStart(context, call, task, returnsAtOnce));
  return task.facts.hasRun || !returnsAtOnce
    ? result
    : { ...result, lastWord: () => reportWaiting(context, call, task).then(reply) };
}
