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
import type { Execution } from "../process/execution.ts";
import { quietScheduler } from "../quiet-scheduler.ts";
import { after, every } from "../time.ts";

const SILENCE_MS = 100;
const LATE_OUTPUT_MS = 1000;
const GLANCE_MS = 25;

/**
 * Emits when the output that follows a shell's exit is in: at once with no writer left, otherwise after 100 ms of
 * silence or 1 s. Silence counts only if something was left behind, as it may also be a relay short of CPU.
 */
export function lateOutput(
  closed: Observable<unknown>,
  size: () => number,
  hasLeftovers: () => Observable<boolean> | Promise<boolean>,
): Observable<unknown> {
  const silence = every(GLANCE_MS).pipe(
    startWith(0),
    map(size),
    distinctUntilChanged(),
    debounceTime(SILENCE_MS, quietScheduler),
    concatMap(hasLeftovers),
    filter(Boolean),
  );
  return race(closed, silence, after(LATE_OUTPUT_MS));
}

/** Looks twice, since a process that was just killed, or is detaching itself, is no leftover. */
export async function confirmLeftovers(execution: Execution): Promise<boolean> {
  if (!(await execution.hasLeftovers({ daemons: false }))) return false;
  await firstValueFrom(after(GLANCE_MS));
  return execution.hasLeftovers({ daemons: false });
}
