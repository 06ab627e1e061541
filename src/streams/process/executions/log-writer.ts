import { writeSync } from "node:fs";
import { messageOf } from "../../errors.ts";
import { LogRoller } from "../../log/log-roller.ts";
import type { Launch } from "../platform/system.ts";
import type { ExitLatch } from "./exit-latch.ts";

/** Copies output that passes through Pi into the log. Once a write fails, a foreground command's goes to the engine. */
export function logWriter(
  { log, isForeground, isService, logLimitBytes }: Launch,
  latch: ExitLatch,
): { write(data: Buffer): void; close(): void } {
  let state: "open" | "failed" | "closed" = "open";
  const roller = isService && logLimitBytes > 0 ? new LogRoller(log.fd, logLimitBytes, log.listedPath) : undefined;
  return {
    write(data) {
      let written = 0;
      try {
        if (state === "open" && roller) roller.write(data);
        else while (state === "open" && written < data.length) written += writeSync(log.fd, data, written);
      } catch (error) {
        state = "failed";
        if (!isForeground) latch.next({ type: "limit", reason: "log write failed", detail: messageOf(error) });
      }
      if (state === "failed" && isForeground) latch.next({ type: "unlogged", bytes: data.subarray(written) });
    },
    close() {
      state = "closed";
      roller?.close();
    },
  };
}
