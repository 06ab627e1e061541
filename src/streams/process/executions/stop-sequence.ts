import type { StopRequest } from "../execution.ts";
import type { StopTarget } from "../platform/system.ts";

export const KILL_WAIT_MS = 1000;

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
