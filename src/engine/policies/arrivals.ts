import { existsSync, statSync } from "node:fs";
import { concatMap, filter, finalize, ignoreElements, tap, timeInterval } from "rxjs";
import { isDiskFull, isHeld } from "../../streams/errors.ts";
import type { Mark } from "../../streams/log/timeline.ts";
import { FILE_CLOCK_MS } from "../../streams/time.ts";
import type { Policy } from "./policy.ts";

/**
 * A look this long after the last comes straight after a stall. It is left out, since a terminal's or a provider's output
 * has yet to pass through Pi, and would seem to have come only afterwards.
 */
const STALL_MS = 750;

interface Look {
  readonly mark: Mark;
  /** Of a silence, only the first look and the last are noted. */
  readonly isNoted: boolean;
  readonly wasListed: boolean;
}

/** Notes when output arrives, from the log's size alone. Only a listed task's times are written to a file. */
export const arrivals: Policy = (task, { clock, logError }) => {
  const { log } = task;
  let last: Look | undefined;

  /** A detached task may have printed while no Pi was looking, and then its log says when it last did. */
  function lastWrite([now, size]: Mark): Mark[] {
    const file = task.poolId ? statSync(log.path, { throwIfNoEntry: false }) : undefined;
    return file ? [[Math.min(now, Math.ceil(file.mtimeMs) + FILE_CLOCK_MS), size]] : [];
  }

  function note(size: number, isLast: boolean): void {
    const mark: Mark = [clock.now(), size];
    const before = (last?.mark ?? (task.poolId ? log.times.marks().at(-1) : undefined))?.[1] ?? 0;
    // When Pi leaves a task running, its last look tells the next Pi how long the task had been silent.
    const isNoted = size !== before || (isLast && task.poolId !== undefined && task.state.isLogOpen);
    // A gzipped log is over, so a look at it says nothing of when its output came.
    if (isNoted && existsSync(`${log.path}.gz`)) return;
    if (size < before) log.times.clear();
    else if (size > before) log.times.add(last ? (last.isNoted ? [] : [last.mark]) : lastWrite(mark));
    if (isNoted) log.times.add([mark]);
    const isDue = task.isListed && (isNoted || isLast || !last?.wasListed);
    last = { mark, isNoted, wasListed: task.isListed };
    if (isDue) log.times.save();
  }

  /** No failure here may harm the task. What cannot be written now is written with the next mark. */
  function safely(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!isDiskFull(error) && !isHeld(error)) logError("times", error);
    }
  }

  const looks = task.sizeLooks.pipe(
    timeInterval(clock.scheduler),
    filter(({ interval }) => interval < STALL_MS),
    tap(({ value: size }) => safely(() => note(size, false))),
    finalize(() => task.isListed && safely(() => note(log.written(), true))),
  );
  return task.launched.pipe(
    concatMap(() => looks),
    ignoreElements(),
  );
};
