import { closeSync, fstatSync, openSync, readdirSync, statSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../../../errors.ts";
import { LogRoller } from "../../../../log/log-roller.ts";
import type { Job, Report } from "./protocol.ts";

/** The marker has room for three digits, and Windows has longer codes. */
const HIGHEST_MARKED_CODE = 255;

/** Writes a command's log up to its limit, where a service's rolls. */
export class JobLog {
  readonly #job: Job;
  readonly #report: (report: Report) => void;
  readonly #fd: number;
  readonly #roller: LogRoller | undefined;
  #listedPath: string | undefined;
  #size = 0;
  #state: "open" | "full" | "failed" | "closed" = "open";

  constructor(job: Job, report: (report: Report) => void) {
    this.#job = job;
    this.#report = report;
    this.#fd = openSync(job.logPath, "a");
    this.#listedPath = job.isForeground ? undefined : job.logPath;
    const rolls = job.isService && job.logLimitBytes > 0;
    this.#roller = rolls ? new LogRoller(this.#fd, job.logLimitBytes, () => this.#findListed()) : undefined;
  }

  write(bytes: Buffer): void {
    const { isForeground, logLimitBytes } = this.#job;
    const room = logLimitBytes > 0 ? logLimitBytes - this.#size : bytes.length;
    let written = 0;
    try {
      if (this.#state === "open") this.#roller?.write(bytes);
      const length = this.#roller ? 0 : Math.min(room, bytes.length);
      while (this.#state === "open" && written < length)
        written += writeSync(this.#fd, bytes, written, length - written);
    } catch (error) {
      this.#state = "failed";
      if (!isForeground) this.#report({ type: "limit", reason: "log write failed", detail: messageOf(error) });
    }
    this.#size += written;
    const isFull = this.#roller ? this.#roller.size > logLimitBytes : written < bytes.length;
    if (this.#state === "failed" && isForeground) {
      this.#report({ type: "unlogged", bytes: bytes.toString("base64", written) });
    } else if (this.#state === "open" && isFull) {
      this.#state = "full";
      this.#report({ type: "limit", reason: "log limit passed" });
    }
  }

  markExit(code: number): void {
    try {
      const line = `${this.#job.exitMarker}:${Math.min(code, HIGHEST_MARKED_CODE)}\n`;
      if (this.#state !== "open") return;
      if (this.#roller) this.#roller.write(Buffer.from(line));
      else writeSync(this.#fd, line);
    } catch {
      // The code also travels in a report, and a detached task's in its end record.
    }
  }

  close(): void {
    if (this.#state !== "closed") closeSync(this.#fd);
    this.#roller?.close();
    this.#state = "closed";
  }

  /** A foreground command's log is renamed when it is promoted, and does not roll before that. */
  #findListed(): string | undefined {
    const { logPath } = this.#job;
    const { ino } = fstatSync(this.#fd, { bigint: true });
    this.#listedPath ??= readdirSync(dirname(logPath))
      .map((name) => join(dirname(logPath), name))
      .find((path) => path !== logPath && statSync(path, { bigint: true, throwIfNoEntry: false })?.ino === ino);
    return this.#listedPath;
  }
}
