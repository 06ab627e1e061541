// The file that says when a log's output arrived: the log's nonce, and then a mark on each line.

import { appendFileSync, closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { isGone, unlessMissing } from "../../streams/errors.ts";
import { rolledParts } from "../../streams/log/rolled.ts";
import { type Mark, thinned } from "../../streams/log/timeline.ts";
import { writeAtomically } from "./folders.ts";
import { TIMES_SUFFIX } from "./log-files.ts";

const MAX_FILE_BYTES = 256 * 1024;
/** What thinning leaves. These fill about half of the file. */
const KEPT_MARKS = 5000;
const MARK = /^\[(\d{1,16}),(\d{1,16})\]\r?$/gm;

/** The line end comes first, so that a torn write spoils no later mark. */
const linesFor = (marks: readonly Mark[]): string => marks.map((mark) => `\n${JSON.stringify(mark)}`).join("");

const bySize = (marks: Mark[]): Mark[] => marks.sort((a, b) => a[1] - b[1]);

/** Several Pis may write it at once, since the marks of each are true. */
export class TimeFile {
  readonly #log: { readonly path: string; readonly nonce: string };
  /** Those of a foreground command, and those that a full disk has not taken. */
  #unsaved: readonly Mark[] = [];
  /** The file is known to be this log's. An earlier release removes a log without it, and may use the name again. */
  #isOurs = false;
  /** The file's marks are those of output that has been cut off. */
  #isOutdated = false;

  constructor(log: { readonly path: string; readonly nonce: string }) {
    this.#log = log;
  }

  get #path(): string {
    return this.#log.path + TIMES_SUFFIX;
  }

  /** In the order of their sizes. */
  marks(): Mark[] {
    return bySize([...this.#stored(), ...this.#unsaved]);
  }

  add(marks: readonly Mark[]): void {
    const all = [...this.#unsaved, ...marks];
    this.#unsaved = all.length > 2 * KEPT_MARKS ? thinned(all, KEPT_MARKS) : all;
  }

  /** For a log that has been truncated. */
  clear(): void {
    [this.#unsaved, this.#isOutdated] = [[], true];
  }

  /** If it throws, the marks stay in memory until the next call. */
  save(): void {
    if (this.#unsaved.length === 0) return;
    try {
      if (!this.#isOurs || this.#isOutdated || !this.#append()) this.#rewrite();
      this.#unsaved = [];
    } catch (error) {
      if (!isGone(error)) throw error;
    }
  }

  /** Says whether there was a file, with room in it. */
  #append(): boolean {
    const fd = unlessMissing(() => openSync(this.#path, constants.O_WRONLY | constants.O_APPEND));
    if (fd === undefined) return false;
    try {
      const text = linesFor(this.#unsaved);
      const hasRoom = fstatSync(fd).size + text.length <= MAX_FILE_BYTES;
      if (hasRoom) appendFileSync(fd, text);
      return hasRoom;
    } finally {
      closeSync(fd);
    }
  }

  #rewrite(): void {
    const marks = this.marks();
    const logStart = rolledParts(this.#log.path)[0]?.start ?? 0;
    const first = logStart > 0 ? marks.findLastIndex(([, size]) => size <= logStart) : 0;
    writeAtomically(this.#path, this.#log.nonce + linesFor(thinned(marks.slice(Math.max(0, first)), KEPT_MARKS)));
    [this.#isOurs, this.#isOutdated] = [true, false];
  }

  #stored(): Mark[] {
    const text = this.#isOutdated ? undefined : unlessMissing(() => readFileSync(this.#path, "utf8"));
    if (!text?.startsWith(this.#log.nonce)) return [];
    return Array.from(text.matchAll(MARK), ([, at, size]) => [Number(at), Number(size)]);
  }
}
