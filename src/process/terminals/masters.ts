import { writeSync } from "node:fs";
import { codeOf } from "../../streams/errors.ts";
import { processWide } from "../process-wide.ts";

/** The open terminals' master descriptors. node-pty lets every later child inherit them. */
export const terminalMasters = processWide("terminal-masters/1", () => new Set<number>());

/** Returns how many bytes the terminal took. */
export function writeWhatFits(fd: number, bytes: Buffer): number {
  try {
    return writeSync(fd, bytes);
  } catch (error) {
    return codeOf(error) === "EAGAIN" ? 0 : bytes.length; // any other error is a terminal that has closed
  }
}
