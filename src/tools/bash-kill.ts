import { becomesReady, type Task } from "../engine/index.ts";
import { messageOf } from "../streams/errors.ts";
import { oneLine } from "../streams/text/clean.ts";
import { shapeOf } from "../wording/shape.ts";
import { killWords, label, leftWords, restartedTask } from "../wording/task.ts";
import { checkAllowed, checkNotAborted, severalOf, type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { type Reply, type Result, reply, replyForAll } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { reportStart } from "./starting/start-report.ts";

type Args = Arguments<"bash_kill">;

async function restart(context: ToolContext, call: ToolCall, task: Task, { signal }: Args): Promise<Reply> {
  await checkAllowed(context, call, `Restart ${label(task)}?`, oneLine(task.spec.command, 2000));
  const next = restartedTask(task, await context.engine.restart(task, { by: "model", signal, abort: call.signal }));
  call.claim(next);
  const started = await reportStart(context, call, next, !becomesReady(next.spec));
  const data = { ...shapeOf(next.facts), output: started.data.output };
  return { ...started, headline: `Restarted ${task.id}. ${started.headline}`, data };
}

/** Oldest first, so that each finds those that it came after running again. One that fails does not hold up the rest. */
async function restartAll(context: ToolContext, call: ToolCall, tasks: readonly Task[], args: Args): Promise<Reply[]> {
  const replies: Reply[] = [];
  for (const task of tasks.toSorted((a, b) => a.facts.startedAt - b.facts.startedAt)) {
    checkNotAborted(call);
    const failed = (error: unknown): Reply => ({
      headline: messageOf(error),
      data: shapeOf(task.facts),
      isError: true,
    });
    replies.push(await restart(context, call, task, args).catch(failed));
  }
  return replies;
}

export async function bashKill(context: ToolContext, call: ToolCall, args: Args): Promise<Result> {
  const several = severalOf(context, args.id);
  if (several?.length === 0) return replyForAll([], "No task is running.");
  if (args.restart) {
    if (several) return replyForAll(await restartAll(context, call, several, args), undefined);
    return reply(await restart(context, call, taskOf(context, args.id), args));
  }
  const killed = await context.engine.killAll(several ?? [taskOf(context, args.id)], "model", args.signal);
  const replies = killed.kills.map(({ task: { facts }, result }) => ({
    headline: killWords(facts, result),
    data: shapeOf(facts),
    isError: !result.isGone,
  }));
  return several || !replies[0]
    ? replyForAll(replies, leftWords(killed))
    : reply({ ...replies[0], advice: leftWords(killed) });
}
