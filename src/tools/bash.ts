import { MAX_COMMAND_BYTES, type TaskSpec } from "../streams/task/index.ts";
import { checkNameIsFree } from "../wording/names.ts";
import type { ToolCall, ToolContext } from "./call.ts";
import type { Arguments } from "./definitions.ts";
import { runForeground } from "./foreground.ts";
import { type Result, reply } from "./reply.ts";
import { reportStart, startTask } from "./start.ts";

const MAX_TIMEOUT_SECONDS = 2_147_483.647;

export function checkCommand(command: string): void {
  if (command.includes("\0")) throw new Error("Invalid command: it contains a NUL byte, which no shell can take.");
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Error("Invalid command: it is over 4 MiB. Write it to a file and run that.");
  }
}

/** Pi checks the timeout only in its own backend. These are its words. */
function checkTimeout(timeout: number | undefined): void {
  if (!timeout) return;
  if (!Number.isFinite(timeout) || timeout < 0) throw new Error("Invalid timeout: must be a finite number of seconds");
  if (timeout > MAX_TIMEOUT_SECONDS) throw new Error(`Invalid timeout: maximum is ${MAX_TIMEOUT_SECONDS} seconds`);
}

export async function bash(context: ToolContext, call: ToolCall, args: Arguments<"bash">): Promise<Result> {
  const { command, background, waitFor, server, stdin, detach } = args;
  const { engine, shell } = context;
  const isTask = Boolean(server || stdin || detach);
  checkCommand(command);
  checkTimeout(args.timeout);
  if (background && waitFor && !isTask) {
    throw new Error(
      "background and waitFor cannot be combined: waitFor alone leaves the command running once it matches.",
    );
  }
  if (detach && stdin) throw new Error("detach and stdin cannot be combined: input would have nowhere to come from.");
  const [name, timeout] = [args.name?.trim() || undefined, args.timeout || undefined];
  const spec: TaskSpec = { command, cwd: call.ctx.cwd, name, timeout, waitFor, server, stdin, detach };

  if (!background && !isTask) {
    if (name) checkNameIsFree(engine, name);
    return runForeground(context, call, spec);
  }
  const { task, launched } = startTask(context, spec, () => shell.plan(spec, call.ctx));
  call.claim(task.id);
  await launched;
  return reply(await reportStart(context, call, task));
}
