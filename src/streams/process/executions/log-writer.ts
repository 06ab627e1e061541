import { appendFileSync } from "node:fs";
import { messageOf } from "../../errors.ts";
import type { Launch } from "../platform/system.ts";
import type { ExitLatch } from "./exit-latch.ts";

/** Copies output that passes through Pi into the log, until a write fails. */
export function logWriter({ log }: Launch, latch: ExitLatch): { write(data: Buffer): void; close(): void } {
  let open = true;
  return {
    write(data) {
      try {
        if (open) appendFileSync(log.fd, data);
      } catch (error) {
        open = false;
        latch.next({ type: "limit", reason: "log write failed", detail: messageOf(error) });
      }
    },
    close() {
      open = false;
    },
  };
}
