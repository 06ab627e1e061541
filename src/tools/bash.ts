import { becomesReady, isDeclaredService, type Task } from "../engine/index.ts";
import { withheldWords } from "../wording/services.ts";
import { type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { type Draft, footerOf, type Reply, type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { runForeground } from "./foreground/foreground.ts";
import { reportStart, reportWaiting } from "./starting/start-report.ts";

/** The servers that reload, and whose port the command names, as `curl localhost:3000` does. */
const serversAskedBy = ({ engine }: ToolContext, command: string): Task[] =>
  engine.tasks.running.filter(
    ({ facts: { standing } }) => standing.reloads && standing.port && new RegExp(`:${standing.port}\\b`).test(command),
  );

export async function bash(context: ToolContext, call: ToolCall, args: Arguments<"bash">): Promise<Draft> {
  const spec = context.engine.stacks.completed(context.engine.specOf(args, call.ctx.cwd), call.stack);
  context.engine.check(spec);
  const after = (spec.after ?? []).map((name) => ({
    name,
    task: call.startedEarlier(name) ?? Promise.resolve(taskOf(context, name)),
  }));
  const returnsAtOnce = Boolean(args.background) && (after.length > 0 || !becomesReady(spec));
  const isCommand = !returnsAtOnce && !(isDeclaredService(spec) || spec.stdin || spec.detach);
  if (isCommand) {
    const asked = after.length === 0 ? serversAskedBy(context, spec.command) : [];
    if (asked.length > 0) await Promise.all(asked.map((server) => context.engine.wait.forReload(server, call.signal)));
    return runForeground(context, call, spec, after);
  }
  const { task, launched } = context.engine.start(spec, { after });
  call.claim(task);
  await launched;
  const withheld = withheldWords(context.engine.stacks.withheld(spec, call.stack));
  const replyWith = (report: Reply): Result => reply({ ...report, footer: footerOf(report.footer, withheld) });
  const result = replyWith(await reportStart(context, call, task, returnsAtOnce));
  return task.facts.hasRun || !returnsAtOnce
    ? result
    : { ...result, refresh: () => reportWaiting(context, call, task).then(replyWith) };
}
