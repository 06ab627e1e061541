import { writeSync } from "node:fs";
import { codeOf } from "../../streams/errors.ts";
import type { Program } from "../command.ts";
import { processWide } from "../process-wide.ts";

/** A program in a pseudo-terminal, whichever library provides it. */
export interface Pty {
  readonly pid: number;
  /** Writes as much as fits, and returns how much that was. */
  write(bytes: Buffer): number;
  resize(columns: number, rows: number): void;
  kill(signal: NodeJS.Signals): void;
  /** Holds the program's output back, where the library can. */
  pause(): void;
  resume(): void;
}

export interface PtyListener {
  onData(bytes: Buffer): void;
  /** The terminal takes no more input. */
  onClose(): void;
  /** Comes after the last output. */
  onExit(code: number | null, signal: NodeJS.Signals | null): void;
}

export type OpenPty = (program: Program, cwd: string, listener: PtyListener) => Pty | Promise<Pty>;

export const TERMINAL_NAME = "xterm-256color";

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
