import type { Program } from "../command.ts";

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
