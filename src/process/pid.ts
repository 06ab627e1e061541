import { codeOf, isGone } from "../streams/errors.ts";

/** Returns whether the target exists. A negative `target` is a process group. */
export function send(target: number, signal: NodeJS.Signals | 0): boolean {
  // 0 and -1 would mean Pi's own group, and everything the user runs.
  if (!Number.isInteger(target) || Math.abs(target) <= 1) return false;
  try {
    return process.kill(target, signal);
  } catch (error) {
    if (!isGone(error) && codeOf(error) !== "EPERM") throw error;
    return !isGone(error);
  }
}

/** Whether some process has this pid. It may be a later one than the caller has in mind. */
export function pidExists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
