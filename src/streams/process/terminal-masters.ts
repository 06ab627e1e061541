import { processWide } from "../process-wide.ts";

/** The open terminals' master descriptors. The PTY library lets every later child inherit them. */
export const terminalMasters = processWide("terminal-masters/1", () => new Set<number>());
