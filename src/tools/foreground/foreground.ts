import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { lastValueFrom } from "rxjs";
import {
  awaitedPattern,
  type Dependency,
  type ForegroundRun,
  type Pattern,
  type TaskSpec,
} from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { digest, sanitize, tailFile } from "../../streams/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { earlyEndWords } from "../../wording/early-end.ts";
import { encodingWords, logLimitWords } from "../../wording/log.ts";
import { doubtWords } from "../../wording/round.ts";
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
import { footerOf, type Remark, type Result, reply } from "../calls/reply.ts";
import { collectOutput, type Output, withOutput } from "./output.ts";
import { runCommand } from "./run-command.ts";
import { firstShownLine } from "./truncation.ts";

const NO_EXIT_CODE = /Command terminated without an exit code$/;

const isPromoted = (run: ForegroundRun | undefined): run is ForegroundRun & { promoter: string } =>
  run?.promoter !== undefined && run.task.isListed;

const notSeen = ({ readFailure }: ForegroundRun, pattern: Pattern): string =>
  readFailure ? mayHaveAppeared(pattern) : neverAppeared(pattern);

const problemsOf = ({ task, facts, readFailure, stopFailure }: ForegroundRun): Remark[] => [
  facts.isUnlogged && "[The log could not be written, as when its disk is full, so some output may be missing.]",
  readFailure && `[log unavailable: ${readFailure}]`,
  task.facts.standing.readyUnknown,
  stopFailure && `It could not be stopped: ${stopFailure}`,
];

function remarksOn(run: ForegroundRun, text: string): Remark[] {
  const { task, matched } = run;
  const waitFor = run.facts.hasRun && awaitedPattern(task.spec);
  const listed = task.facts.hasLeftovers ? "The command left processes running. They are listed" : "It is listed";
  return [
    ...problemsOf(run),
    logLimitWords(task),
    waitFor && (matched ? `${appeared(waitFor, matched.afterMs)}.` : notSeen(run, waitFor)),
    matchedLine(matched?.line, text),
    earlyEndWords(task.facts, text),
    doubtWords(task.facts),
    task.isListed ? `${listed} as task ${label(task)}.` : task.location && `[${oneLine(task.location, 80)}]`,
  ];
}

/** Pi's own answer with what we have to add, which for most commands is nothing. */
const withRemarks = (text: string, run: ForegroundRun | undefined, output: Output): string =>
  [text, footerOf(encodingWords(output, text), ...(run ? remarksOn(run, text) : []))].filter(Boolean).join("\n\n");

function promotedResult(
  context: ToolContext,
  call: ToolCall,
  run: ForegroundRun,
  output: Output,
  text: string,
  data: object,
): Result {
  const { task } = run;
  if (output.cut) task.log.pinned = true;
  const waitFor = run.facts.hasRun && awaitedPattern(task.spec);
  const matched = waitFor && run.matched && appeared(waitFor, run.matched.afterMs);
  return reply({
    headline: matched
      ? `${matched}; it keeps running as task ${label(task)}.`
      : run.facts.hasRun
        ? movedToBackground({ ...task.facts, idling: run.promoter === "idle" ? run.facts.idling : undefined })
        : waitingFor(task.facts),
    advice: [
      ...problemsOf(run),
      waitFor && !matched && notSeen(run, waitFor),
      task.log.written() === 0 && heldOutputWords(task.facts),
      run.facts.idling === "has tested" ? "Stop it with bash_kill." : adviceOnStart(context, call, task),
      matchedLine(run.matched?.line, text),
    ],
    caption: "Output so far:",
    output: text,
    footer: encodingWords(output, text),
    details: output.cut?.details,
    // The state is as the headline and the output have it. If the task has ended since, its notice says so.
    data: { ...data, exit_code: undefined, state: run.facts.hasRun ? "running" : "waiting" },
  });
}

/** The trouble lines that truncation took from a failed command's output. */
async function cutTrouble({ engine }: ToolContext, { cut }: Output): Promise<string> {
  if (!cut?.details.fullOutputPath) return "";
  const beforeLine = firstShownLine(cut.details.truncation);
  const digests = tailFile(cut.details.fullOutputPath, { follow: false }).pipe(sanitize(), digest({ beforeLine }));
  const found = await lastValueFrom(digests).catch((error) => engine.logError("digest", error));
  return found?.text ? `[Trouble in the lines that were cut:]\n${found.text}\n[Last lines:]\n` : "";
}

/** Pi's tool recognises Esc and a timeout by the errors `aborted` and `timeout:N`. */
function exitOf(
  { facts: { killReason, status, spec }, promoter }: ForegroundRun,
  signal: AbortSignal | undefined,
): { exitCode: number | null } {
  if (killReason === "timed out") throw new Error(`timeout:${spec.timeout}`);
  if (signal?.aborted && !promoter) throw new Error("aborted");
  return { exitCode: status.kind === "exited" ? status.code : promoter ? 0 : null };
}

/** Pi's own bash tool over our launcher, so that the wording follows Pi's releases. */
export async function runForeground(
  context: ToolContext,
  call: ToolCall,
  spec: TaskSpec,
  after: readonly Dependency[],
): Promise<Result> {
  const { engine, shell } = context;
  let run = undefined as ForegroundRun | undefined;
  let output: Output = { hasInvalidUtf8: false, forPi: "" };
  const exec: BashOperations["exec"] = async (script, _cwd, options) => {
    const collector = collectOutput(call.onUpdate, engine.logError);
    try {
      const ran = await runCommand(context, call, { spec, after, script }, options, collector);
      if (!("task" in ran)) return ran;
      run = ran;
      return exitOf(run, options.signal);
    } finally {
      output = await collector.finish(isPromoted(run) ? run.task.log.path : undefined);
      options.onData(Buffer.from(output.forPi));
    }
  };

  await engine.changes.begin(call.id, { spec });
  try {
    const { command, timeout, cwd } = spec;
    const result = await shell
      .toolOver(cwd, exec)
      .execute(call.id, { command, timeout }, call.signal, undefined, call.ctx);
    const [first] = result.content;
    let text = withOutput(first?.type === "text" ? first.text : "", output);
    // Pi's tool takes it that a command printed nothing if it was handed nothing.
    if (run?.readFailure) text = text.replace(/^\(no output\)/, "(output unknown)");
    const data = {
      ...(result.structuredContent as object),
      ...output.cut?.data,
      ...(run?.task.isListed && { task_id: run.task.id }),
    };
    if (isPromoted(run)) return promotedResult(context, call, run, output, text, data);
    if (result.isError) text = (await cutTrouble(context, output)) + text;
    const content = [{ type: "text" as const, text: withRemarks(text, run, output) }];
    return { ...result, content, details: output.cut?.details, structuredContent: data };
  } catch (error) {
    if (!run && !output.cut) throw error;
    const ending = (words: string): string => (run ? `Command ended: ${stateWords(run.facts)}` : words);
    const said = run?.facts.hasRun === false ? messageOf(error).replace(/^\(no output\)\s*/, "") : messageOf(error);
    const message = withOutput(said.replace(NO_EXIT_CODE, ending), output);
    // After Esc, nobody waits for a digest.
    throw new Error(
      withRemarks((call.signal?.aborted ? "" : await cutTrouble(context, output)) + message, run, output),
    );
  } finally {
    engine.changes.end(call.id);
  }
}
