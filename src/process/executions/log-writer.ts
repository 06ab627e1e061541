import { writeSync } from "node:fs";
import { messageOf } from "../../streams/errors.ts";
import { LogRoller } from "../../streams/log/log-roller.ts";
import type { Launch } from "../platform/system.ts";
import type { ExitLatch } from "./exit-latch.ts";

export interface LogWriter {
  write(data: Buffer): void;
  /** Adds a marker line. It does not count towards the limit, and a write that fails is not reported. */
  mark(line: string): void;
  close(): void;
}

type LogSettings = Pick<Launch, "isForeground" | "isService" | "logLimitBytes" | "rollState"> & {
  readonly log: Pick<Launch["log"], "fd" | "listedPath">;
};

/** Copies output into the log, up to its limit. If a write fails, a foreground command's output goes on as events. */
export function logWriter(
  { log, isForeground, isService, logLimitBytes, rollState }: LogSettings,
  latch: Pick<ExitLatch, "next">,
): LogWriter {
  let state: "open" | "full" | "failed" | "closed" = "open";
  let size = 0;
  const roller = isService && logLimitBytes > 0 ? new LogRoller(log.fd, logLimitBytes, log.listedPath) : undefined;
  if (rollState) roller?.resume(rollState);

  /** Returns whether all of it fitted. */
  function append(data: Buffer): boolean {
    if (roller) {
      roller.write(data);
      return !roller.isFull;
    }
    const start = size;
    const end = Math.min(start + data.length, logLimitBytes || Number.POSITIVE_INFINITY);
    while (size < end) size += writeSync(log.fd, data, size - start, end - size);
    return size === start + data.length;
  }

  return {
    write(data) {
      const before = size;
      try {
        if (state === "open" && !append(data)) {
          state = "full";
          latch.next({ type: "limit", reason: "log limit passed" });
        }
      } catch (error) {
        state = "failed";
        if (!isForeground) latch.next({ type: "limit", reason: "log write failed", detail: messageOf(error) });
      }
      if (state === "failed" && isForeground) latch.next({ type: "unlogged", bytes: data.subarray(size - before) });
    },
    mark(line) {
      try {
        if (state === "open" && roller) roller.write(Buffer.from(line));
        else if (state === "open") writeSync(log.fd, line);
      } catch {
        // What a marker says also travels as an event.
      }
    },
    close() {
      state = "closed";
      roller?.close();
    },
  };
}
