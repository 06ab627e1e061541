import { rm } from "node:fs/promises";
import type { BashToolDetails } from "@earendil-works/pi-coding-agent";
import { awaitedPattern, type Dependency, type Pattern, type Task, type TaskSpec } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { encodingWords, logLimitWords } from "../../wording/log.ts";
import {
  appeared,
  heldOutputWords,
  matchedLine,
  mayHaveAppeared,
  movedToBackground,
  neverAppeared,
  waitingFor,
} from "../../wording/start.ts";
import { label, stateWords } from "../../wording/task.ts";
import { adviceOnStart, type ToolCall, type ToolContext } from "../calls/call.ts";
import { type Result, reply } from "../calls/reply.ts";
import { Flood } from "./flood.ts";
import { ForegroundRun } from "./foreground-run.ts";
import { liveView, textOf } from "./live-view.ts";

const NO_EXIT_CODE = /Command terminated without an exit code$/;

/** Pi's tool takes it that a command printed nothing if it was handed nothing. */
const outputOf = (run: ForegroundRun, result: Result): string =>
  run.isLogUnavailable ? textOf(result).replace(/^\(no output\)/, "(output unknown)") : textOf(result);

const notSeen = (run: ForegroundRun, pattern: Pattern): string =>
  run.isLogUnavailable ? mayHaveAppeared(pattern) : neverAppeared(pattern);

/** What we have to add to Pi's own answer, which for most commands is nothing. */
function remarksOn(run: ForegroundRun, spec: TaskSpec, output: string): string {
  const { task, matched, problems } = run;
  const encoding = encodingWords(run, output);
  if (!task) return encoding ? `\n\n${encoding}` : "";
  const waitFor = task.execution && awaitedPattern(spec);
  const listed = task.facts.hasLeftovers ? "The command left processes running. They are listed" : "It is listed";
  const remarks = [
    encoding,
    ...problems,
    logLimitWords(task),
    waitFor && (matched ? `${appeared(waitFor, matched.afterMs)}.` : notSeen(run, waitFor)),
    matchedLine(matched?.line, output),
    task.isListed && `${listed} as task ${label(task)}.`,
    !task.isListed && task.location && `[${oneLine(task.location, 80)}]`,
  ].filter(Boolean);
  return remarks.length > 0 ? `\n\n${remarks.join("\n")}` : "";
}

async function promotedResult(
  context: ToolContext,
  call: ToolCall,
  run: ForegroundRun,
  result: Result,
): Promise<Result> {
  const task = run.task as Task;
  const details = result.details as BashToolDetails | undefined;
  const { exit_code: _none, ...data } = result.structuredContent as Record<string, unknown>;
  let output = outputOf(run, result);
  const copy = details?.fullOutputPath;
  if (copy) {
    // Pi's copy stops here, and the log goes on.
    task.log.pinned = true;
    const at = output.lastIndexOf(copy);
    output = output.slice(0, at) + task.log.path + output.slice(at + copy.length);
    await rm(copy, { force: true });
  }
  const waitFor = task.execution && awaitedPattern(task.spec);
  const matched = waitFor && run.matched && appeared(waitFor, run.matched.afterMs);
  return reply({
    headline: matched
      ? `${matched}; it keeps running as task ${label(task)}.`
      : task.execution
        ? movedToBackground(task.facts)
        : waitingFor(task.facts),
    advice: [
      ...run.problems,
      waitFor && !matched && notSeen(run, waitFor),
      task.log.written() === 0 && heldOutputWords(task.facts),
      adviceOnStart(context, call, task),
      matchedLine(run.matched?.line, output),
    ]
      .filter(Boolean)
      .join(" "),
    caption: "Output so far:",
    output,
    footer: encodingWords(run, output),
    details: copy ? { ...details, fullOutputPath: task.log.path } : details,
    data: {
      ...data,
      full_output_path: data.full_output_path && task.log.path,
      task_id: task.id,
      // As the headline and the output have it. If the task has ended since, its notice says so.
      state: task.execution ? "running" : "waiting",
    },
  });
}

/** The trouble lines that truncation took from a failed command's output. */
async function cutTrouble(
  { engine }: ToolContext,
  task: Task | undefined,
  result: Result | undefined,
): Promise<string> {
  const truncation = (result?.details as BashToolDetails | undefined)?.truncation;
  if (!task || !truncation) return "";
  const beforeLine = truncation.totalLines - truncation.outputLines + 1;
  const found = await task.output.digest({ beforeLine }).catch((error) => engine.logError("digest", error));
  return found?.text ? `[Trouble in the lines that were cut:]\n${found.text}\n[Last lines:]\n` : "";
}

/** Pi's own bash tool over our launcher, so that truncation and wording follow Pi's releases. */
export async function runForeground(
  context: ToolContext,
  call: ToolCall,
  spec: TaskSpec,
  after: readonly Dependency[],
): Promise<Result> {
  const run = new ForegroundRun(context, call, spec, after);
  context.engine.beginChange(call.id);
  const { onUpdate, updates } = liveView(run.unfinished, call.onUpdate);
  const live = guarded(updates, "live view", context.engine.logError);
  const flood = new Flood(context.engine.logError);
  let latest: Result | undefined;
  try {
    const { command, timeout, cwd } = spec;
    const tool = context.shell.toolOver(cwd, flood.around(run.exec));
    const show = (update: Result): void => {
      latest = flood.corrected(update);
      onUpdate(latest);
    };
    const result = flood.corrected(await tool.execute(call.id, { command, timeout }, call.signal, show, call.ctx));
    if (run.promoter && run.task?.isListed) return await promotedResult(context, call, run, result);
    const output = (result.isError ? await cutTrouble(context, run.task, result) : "") + outputOf(run, result);
    const text = output + remarksOn(run, spec, output);
    const listed = run.task?.isListed && {
      structuredContent: { ...(result.structuredContent as object), task_id: run.task.id },
    };
    return { ...result, ...listed, content: [{ type: "text", text }] };
  } catch (error) {
    const { task } = run;
    if (!task) throw error;
    const message = flood
      .correctedText(messageOf(error))
      .replace(NO_EXIT_CODE, () => `Command ended: ${stateWords(task.facts)}`);
    // Pi's error has no details, but its last update has. After Esc, nobody waits for a digest.
    const output = (call.signal?.aborted ? "" : await cutTrouble(context, task, latest)) + message;
    throw new Error(output + remarksOn(run, spec, output));
  } finally {
    context.engine.endChange(call.id, "command");
    live.unsubscribe();
    if (run.task) context.engine.discard(run.task);
    flood.dispose();
  }
}
