import { codeOf } from "../streams/errors.ts";

/** Whether some process has this pid. It may be a later one than the caller has in mind. */
export function pidExists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
