import { homedir } from "node:os";
import { resolve } from "node:path";
import { becomesReady, MAX_COMMAND_BYTES, parseEndpoint, type TaskSpec } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { checkNameIsFree } from "../wording/names.ts";
import { checkedPattern, type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { runForeground } from "./foreground/foreground.ts";
import { dependencyOn, startTask } from "./starting/start.ts";
import { reportStart } from "./starting/start-report.ts";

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

/** Models write `~` as a shell would take it. */
const folderAt = (given: string, base: string): string => resolve(base, given.replace(/^~(?=$|[/\\])/, homedir));

function specOf(args: Arguments<"bash">, base: string): TaskSpec {
  const { command, waitFor, waitForRegex, ready, watcher, stdin, detach } = args;
  checkCommand(command);
  checkTimeout(args.timeout);
  checkedPattern(args);
  if (detach && (stdin || watcher)) {
    throw new Error(
      `detach and ${stdin ? "stdin" : "watcher"} cannot be combined: a detached task's input cannot be held open.`,
    );
  }
  if (ready && !parseEndpoint(ready)) {
    throw new Error(
      `Invalid ready "${oneLine(ready, 80)}": use a port, or an http(s) URL on localhost, 127.0.0.1 or [::1]. For a line of output, use waitFor.`,
    );
  }
  const asked = {
    command,
    waitFor,
    waitForRegex,
    ready,
    watcher,
    stdin,
    detach,
    server: args.server || (ready ? true : undefined),
  };
  const cwd = args.cwd ? folderAt(args.cwd, base) : base;
  return { ...asked, cwd, name: args.name?.trim() || undefined, timeout: args.timeout || undefined, after: args.after };
}

export async function bash(context: ToolContext, call: ToolCall, args: Arguments<"bash">): Promise<Result> {
  const { engine, shell } = context;
  const spec = specOf({ ...args, cwd: args.cwd && engine.platform.nativePath(args.cwd) }, call.ctx.cwd);
  const after = (spec.after ?? []).map((name) =>
    dependencyOn(name, call.startedEarlier(name) ?? taskOf(context, name)),
  );
  const returnsAtOnce = Boolean(args.background) && (after.length > 0 || !becomesReady(spec));

  if (!returnsAtOnce && !(spec.server || spec.watcher || spec.stdin || spec.detach)) {
    if (spec.name) checkNameIsFree(engine, spec.name);
    return runForeground(context, call, spec, after);
  }
  const { task, launched } = startTask(context, spec, () => shell.plan(spec, call.ctx), { after });
  call.claim(task);
  await launched;
  return reply(await reportStart(context, call, task, returnsAtOnce));
}
