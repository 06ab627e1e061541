import {
  concatMap,
  debounceTime,
  distinctUntilChanged,
  filter,
  firstValueFrom,
  map,
  type Observable,
  race,
  startWith,
} from "rxjs";
import type { EngineContext } from "../context.ts";
import { killReasonOf } from "../task/state.ts";
import type { Task } from "../task/task.ts";

const SILENCE_MS = 100;
const LATE_OUTPUT_MS = 1000;
const LOOK_MS = 25;

/** A daemon counts only for a listed task: `tmux new -d` in the foreground must not become one. */
export const lookForLeftovers = async (task: Task): Promise<boolean> =>
  (await task.execution?.hasLeftovers({ daemons: task.isListed })) ?? false;

/**
 * Emits when the output that follows a shell's exit is in: at once with no writer left, otherwise after 100 ms of
 * silence or 1 s. Silence counts only if something was left behind, as it may also be a relay short of CPU.
 */
function lateOutput(task: Task): Observable<unknown> {
  const { clock } = task;
  const silence = clock.every(LOOK_MS).pipe(
    startWith(0),
    map(() => task.log.written()),
    distinctUntilChanged(),
    debounceTime(SILENCE_MS, clock.scheduler),
    concatMap(() => lookForLeftovers(task)),
    filter(Boolean),
  );
  return race(task.logClosed, silence, clock.after(LATE_OUTPUT_MS));
}

/** Looks twice, since a process that was just killed, or is detaching itself, is no leftover. */
async function confirmLeftovers(task: Task): Promise<boolean> {
  if (!(await lookForLeftovers(task))) return false;
  await firstValueFrom(task.clock.after(LOOK_MS));
  return lookForLeftovers(task);
}

/** Ends a task whose shell has exited. A step that fails is logged and skipped, so that the task always ends. */
export async function drain({ logError }: EngineContext, task: Task): Promise<void> {
  const skip = (error: unknown): undefined => void logError("task end", error);
  const next = (stream: Observable<unknown>): Promise<unknown> =>
    firstValueFrom(stream, { defaultValue: 0 }).catch(skip);
  const stopsFinished = task.when(({ stopsUnderWay }) => stopsUnderWay === 0);

  let hasLeftovers: boolean | undefined;
  await next(lateOutput(task));
  // A stop changes both what is left and how the task reads, so the look is made again after one.
  do {
    await next(stopsFinished);
    hasLeftovers = await confirmLeftovers(task).catch(skip);
  } while (task.state.stopsUnderWay > 0 && !task.state.isAbandoned);

  const { state } = task;
  if (killReasonOf(state) === "log limit passed") await task.log.mark("LIMIT").catch(skip);
  else if (state.phase === "draining" && state.exit.kind === "unknown") await task.log.mark("GONE").catch(skip);
  else if (state.phase === "draining" && state.exit.kind === "exited" && task.spec.respawn)
    await task.log.mark("EXIT", state.exit.code).catch(skip);
  task.dispatch({ type: "drained", hasLeftovers: hasLeftovers ?? false });
}
