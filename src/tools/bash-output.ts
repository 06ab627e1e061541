import { checkedPattern, type Task } from "../engine/index.ts";
import { regexMatcher } from "../streams/text/line-matcher.ts";
import {
  checkAtMostOne,
  checkCount,
  meansAll,
  severalOf,
  type ToolCall,
  type ToolContext,
  taskOf,
  waitMs,
} from "./calls/call.ts";
import { PAGE, type Reply, type Result, reply, replyForAll } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { outputSince } from "./reading/output-since.ts";
import { taskOutput } from "./reading/task-output.ts";

const DEFAULT_WAIT_SECONDS = 30;

export async function bashOutput(
  context: ToolContext,
  call: ToolCall,
  args: Arguments<"bash_output">,
): Promise<Result> {
  const { latest, fromLine, digest, tail } = args;
  checkAtMostOne({ latest, fromLine });
  checkAtMostOne({ fromLine, digest });
  checkAtMostOne({ filter: args.filter, digest });
  checkAtMostOne({ fromLine, since: args.since });
  checkCount("fromLine", fromLine);
  checkCount("tail", tail);
  const pattern = checkedPattern(args);
  const ms = args.wait || pattern ? waitMs(args.wait || DEFAULT_WAIT_SECONDS) : 0;
  const request = {
    ...args,
    pattern,
    ms,
    page: PAGE,
    filter: args.filter ? regexMatcher(args.filter, "filter") : undefined,
  };
  if (args.since) return outputSince(context, call, request, args.since);
  const several = severalOf(context, args.id);
  if (!several) return reply(await taskOutput(context, call, taskOf(context, args.id), request));

  // They share one page.
  const share = (size: number): number => Math.ceil(size / Math.max(1, several.length));
  const page = { maxLines: share(PAGE.maxLines), maxBytes: share(PAGE.maxBytes) };
  const each = (tasks: Task[]): Promise<Reply[]> =>
    Promise.all(tasks.map((task) => taskOutput(context, call, task, { ...request, page })));
  if (!(meansAll(context.engine, args.id) && ms > 0 && !pattern)) {
    return replyForAll(await each(several), several.length > 0 ? undefined : "No task is running.");
  }
  const isWatcher = ({ facts }: Task): boolean => facts.standing.reloads && !facts.hasEnded;
  const watchers = several.filter(isWatcher);
  const verdicts = await each(watchers);
  // A server may have shown only now that it reloads.
  const replies = [...verdicts, ...(await each(several.filter((task) => !watchers.includes(task) && isWatcher(task))))];
  return replyForAll(
    replies,
    replies.length > 0 ? undefined : "No watcher is running. To wait for a job, name it or use bash_tasks.",
  );
}
