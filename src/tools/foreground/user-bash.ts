import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { catchError, concatMap, EMPTY, ignoreElements, tap } from "rxjs";
import { awaitTask, foregroundChunks, type Starting, type TaskSpec } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { movedToBackground } from "../../wording/start.ts";
import { label, stateWords } from "../../wording/task.ts";
import type { ToolContext } from "../calls/call.ts";

type Exec = BashOperations["exec"];

/** Passes the output on until the command ends or the person moves it, and then lists it if anything of it runs on. */
async function follow(
  { engine }: ToolContext,
  { task, launched }: Starting,
  { onData, signal }: Parameters<Exec>[2],
): ReturnType<Exec> {
  const say = (text: string): void => onData(Buffer.from(`\n[${text}]\n`));
  let offset = 0;
  const output = foregroundChunks(task, () => say("The log could not be written, so output may be missing.")).pipe(
    tap((chunk) => {
      offset = chunk.offset + chunk.bytes.length;
      onData(Buffer.from(chunk.bytes));
    }),
    ignoreElements(),
    catchError((error) => {
      say(`log unavailable: ${messageOf(error)}`);
      return EMPTY;
    }),
  );
  const promotions = task.launched.pipe(concatMap(() => engine.calls.track(task.state.startedAt, false)));
  const [{ kind }] = await Promise.all([awaitTask(task, [output], { abort: signal, promotions }), launched]);
  if (kind === "aborted") {
    const stop = engine.stop(task, { reason: "killed by user", signal: "SIGKILL" });
    await stop.catch((error) => say(`It could not be stopped: ${messageOf(error)}`));
  }

  const { status } = task;
  if (!engine.isClosed && task.facts.isAlive) {
    await engine.promote(task, { offset, skip: 0 }, kind === "promoted" ? "user" : undefined, "user");
    say(kind === "promoted" ? movedToBackground(task.facts) : `What it left running is listed as task ${label(task)}.`);
  } else if (status.kind !== "exited" && kind !== "aborted") say(stateWords(task.facts));
  return { exitCode: status.kind === "exited" ? status.code : null };
}

/** Runs the person's `!command` as a foreground command, so that the shortcut can move it to the background. */
export const userBashExec =
  (context: ToolContext, spec: TaskSpec): Exec =>
  async (script, cwd, options) => {
    const { engine, shell } = context;
    let starting: Starting;
    try {
      starting = engine.run(spec, () => shell.planForUserBash(script, cwd));
    } catch (error) {
      // With no log it cannot become a task, but it must still run: it may be the command that frees the disk.
      engine.logError("log folder", error);
      return shell.plainExec(script, cwd, options);
    }
    return follow(context, starting, options).finally(() => engine.discard(starting.task));
  };
