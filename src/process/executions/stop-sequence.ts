import { firstValueFrom, startWith, takeUntil } from "rxjs";
import { after, every, pollUntil } from "../../streams/time.ts";
import type { StopRequest } from "../execution.ts";
import type { StopTarget } from "../platform/system.ts";

export const KILL_WAIT_MS = 1000;
const DEATH_CHECK_MS = 25;

/** Asks `isOver` at once and then again and again, until it says yes or `ms` have passed. */
export function isOverWithin(ms: number, isOver: () => Promise<boolean>, everyMs = DEATH_CHECK_MS): Promise<boolean> {
  const ticks = every(everyMs).pipe(takeUntil(after(ms)), startWith(0));
  return firstValueFrom(ticks.pipe(pollUntil(isOver)), { defaultValue: false });
}

/** The requested signal, the grace, and then SIGKILL. "absent" means that there was nothing to stop. */
export async function stopSequence(
  target: StopTarget,
  { signal, graceMs }: Pick<StopRequest, "signal" | "graceMs">,
): Promise<"absent" | "stopped" | "survived"> {
  if (!(await target.send(signal))) return "absent";
  if (signal !== "SIGKILL") {
    if (await target.endsWithin(graceMs)) return "stopped";
    await target.send("SIGKILL");
  }
  return (await target.endsWithin(KILL_WAIT_MS)) ? "stopped" : "survived";
}
