import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { delayWhen } from "rxjs";
import { aborts, type ForegroundRun, LOG_FOLDER_ERROR, type TaskSpec } from "../../engine/index.ts";
import { codeOf } from "../../streams/errors.ts";
import { movedToBackground } from "../../wording/start.ts";
import { label, stateWords } from "../../wording/task.ts";
import type { ToolContext } from "../calls/call.ts";

function remarksOn({ task, facts, promoter, readFailure, stopFailure }: ForegroundRun, isAborted: boolean): string[] {
  const listed = promoter ? movedToBackground(task.facts) : `What it left running is listed as task ${label(task)}.`;
  return [
    facts.isUnlogged && "The log could not be written, so output may be missing.",
    readFailure && `log unavailable: ${readFailure}`,
    stopFailure && `It could not be stopped: ${stopFailure}`,
    task.isListed ? listed : facts.status.kind !== "exited" && !isAborted && stateWords(facts),
  ].filter((remark) => typeof remark === "string");
}

/** Runs the person's `!command` as a foreground command, so that the shortcut can move it to the background. */
export const userBashExec =
  ({ engine, shell }: ToolContext, spec: TaskSpec): BashOperations["exec"] =>
  async (script, cwd, options) => {
    const { onData, signal } = options;
    try {
      const run = await engine.run(spec, await shell.planForUserBash(script, cwd), {
        startedBy: "user",
        abort: aborts(signal),
        // Output can show before the launch is confirmed, so a key pressed at that point is kept until then.
        promotions: (task) => engine.calls.track(task.facts.startedAt, false).pipe(delayWhen(() => task.launched)),
        onChunk: ({ bytes }) => onData(Buffer.from(bytes)),
      });
      for (const remark of remarksOn(run, signal?.aborted ?? false)) onData(Buffer.from(`\n[${remark}]\n`));
      const { status } = run.facts;
      return { exitCode: status.kind === "exited" ? status.code : null };
    } catch (error) {
      if (codeOf(error) !== LOG_FOLDER_ERROR) throw error;
      // With no log it cannot become a task, but it must still run: it may be the command that frees the disk.
      engine.logError("log folder", error);
      return shell.unloggedExec(script, cwd, options);
    }
  };
