import { closeSync, openSync, writeSync } from "node:fs";
import { messageOf } from "../../../../errors.ts";
import type { Job, Report } from "./protocol.ts";

/** The marker has room for three digits, and Windows has longer codes. */
const HIGHEST_MARKED_CODE = 255;

/** Writes a command's log up to its limit. */
export class JobLog {
  readonly #job: Job;
  readonly #report: (report: Report) => void;
  readonly #fd: number;
  #size = 0;
  #state: "open" | "full" | "failed" | "closed" = "open";

  constructor(job: Job, report: (report: Report) => void) {
    this.#job = job;
    this.#report = report;
    this.#fd = openSync(job.logPath, "a");
  }

  write(bytes: Buffer): void {
    const { isForeground, logLimitBytes } = this.#job;
    const room = logLimitBytes > 0 ? logLimitBytes - this.#size : bytes.length;
    let written = 0;
    try {
      const length = Math.min(room, bytes.length);
      while (this.#state === "open" && written < length)
        written += writeSync(this.#fd, bytes, written, length - written);
    } catch (error) {
      this.#state = "failed";
      if (!isForeground) this.#report({ type: "limit", reason: "log write failed", detail: messageOf(error) });
    }
    this.#size += written;
    if (this.#state === "failed" && isForeground) {
      this.#report({ type: "unlogged", bytes: bytes.toString("base64", written) });
    } else if (this.#state === "open" && written < bytes.length) {
      this.#state = "full";
      this.#report({ type: "limit", reason: "log limit passed" });
    }
  }

  markExit(code: number): void {
    try {
      const line = `${this.#job.exitMarker}:${Math.min(code, HIGHEST_MARKED_CODE)}\n`;
      if (this.#state === "open") writeSync(this.#fd, line);
    } catch {
      // The code also travels in a report, and a detached task's in its end record.
    }
  }

  close(): void {
    if (this.#state !== "closed") closeSync(this.#fd);
    this.#state = "closed";
  }
}
