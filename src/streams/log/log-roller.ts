import { appendFileSync, closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { isHeld, unlessMissing } from "../errors.ts";
import { DROPPED_SUFFIX, MIN_ROLL_SECONDS, partName, rolledFolder, rollingSize } from "./rolled.ts";

const NEWLINE = 0x0a;

/** The file that is being written: its place in the log, what it holds, and when it was begun. */
export interface RollState {
  readonly start: number;
  readonly linesBefore: number;
  readonly size: number;
  readonly lines: number;
  readonly since: number;
  /** The part before it, which the next roll drops. */
  readonly older?: string | undefined;
}

/** Writes a log that rolls. The shell wrappers do the same in `process/platform/posix/rolling-relay.ts`. */
export class LogRoller {
  readonly #pathOf: () => string | undefined;
  readonly #limitBytes: number;
  readonly #rollingSize: number;
  readonly #minMs: number;
  #fd: number;
  #part = { start: 0, linesBefore: 0, size: 0, lines: 0, since: Date.now() };
  #rolledPath: string | undefined;
  /** The last roll was refused, because another process holds the file open. */
  #isHeld = false;
  /** Parts that are due to be dropped. One that is held open waits for the next roll. */
  #older: string[] = [];

  /** `fd` stays the caller's to close. `pathOf` gives `undefined` for as long as the log may not roll. */
  constructor(fd: number, limitBytes: number, pathOf: () => string | undefined, minSeconds = MIN_ROLL_SECONDS) {
    this.#minMs = minSeconds * 1000;
    this.#fd = fd;
    this.#limitBytes = limitBytes;
    this.#rollingSize = rollingSize(limitBytes);
    this.#pathOf = pathOf;
  }

  /** Goes on where an earlier writer stopped. */
  resume({ older, ...part }: RollState): void {
    this.#part = part;
    this.#older = older ? [older] : [];
  }

  /** The log could not roll, and is past its limit. One that is held open may grow to twice that. */
  get isFull(): boolean {
    return this.#part.size > this.#limitBytes * (this.#isHeld ? 2 : 1);
  }

  write(bytes: Buffer): void {
    const room = Math.max(0, this.#rollingSize - this.#part.size);
    this.#append(bytes.subarray(0, room));
    if (bytes.length <= room) return;
    const path = Date.now() - this.#part.since >= this.#minMs ? this.#pathOf() : undefined;
    if (path && existsSync(path)) this.#roll(path);
    this.#append(bytes.subarray(room));
  }

  close(): void {
    if (this.#rolledPath) closeSync(this.#fd);
    this.#rolledPath = undefined;
  }

  #append(bytes: Buffer): void {
    appendFileSync(this.#fd, bytes);
    this.#part.size += bytes.length;
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) this.#part.lines++;
  }

  #roll(path: string): void {
    const { start, linesBefore, size, lines } = this.#part;
    const [folder, older] = [rolledFolder(path), this.#rolledPath];
    const rolledPath = join(folder, partName(start, start + size, linesBefore));
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#isHeld = isRefused(() => renameSync(path, rolledPath));
    if (this.#isHeld) return;
    const fd = openSync(path, "a", 0o600);
    this.close();
    [this.#fd, this.#rolledPath] = [fd, rolledPath];
    this.#part = { start: start + size, linesBefore: linesBefore + lines, size: 0, lines: 0, since: Date.now() };
    if (older) this.#older.push(older);
    this.#older = this.#older.filter((part) => isRefused(() => drop(part)));
  }
}

function isRefused(change: () => void): boolean {
  try {
    change();
    return false;
  } catch (error) {
    if (isHeld(error)) return true;
    throw error;
  }
}

function drop(path: string): void {
  const dropped = path + DROPPED_SUFFIX;
  unlessMissing(() => {
    renameSync(path, dropped);
    truncateSync(dropped);
    rmSync(dropped);
  });
}
