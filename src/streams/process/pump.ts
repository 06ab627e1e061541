import { appendFileSync } from "node:fs";
import { filter, firstValueFrom, map, type Observable, type Observer, race } from "rxjs";
import { messageOf } from "../errors.ts";
import { after } from "../time.ts";
import type { Supervision } from "./child.ts";
import { type ExecutionEvent, NOTHING_TO_STOP, STOPPED } from "./execution.ts";
import { KILL_WAIT_MS } from "./family.ts";

/** Copies output that passes through Pi into the log. The first write that fails is a fault, and the last write. */
export function logWriter(fd: number, events: Observer<ExecutionEvent>): { write(data: Buffer): void; close(): void } {
  let open = true;
  return {
    write(data) {
      try {
        if (open) appendFileSync(fd, data);
      } catch (error) {
        open = false;
        events.next({ type: "fault", detail: messageOf(error) });
      }
    },
    close() {
      open = false;
    },
  };
}

/** Whether the command's exit comes within `ms`, or has come. */
export const exitsWithin = (events: Observable<ExecutionEvent>, ms: number): Promise<boolean> =>
  firstValueFrom(
    race(
      events.pipe(
        filter(({ type }) => type === "exit"),
        map(() => true),
      ),
      after(ms).pipe(map(() => false)),
    ),
  );

/** For what a provider's own `spawn` returns. Its pid need not be a local process, so only its `kill` is used. */
export function superviseStandIn(
  kill: (name: NodeJS.Signals) => void,
  events: Observable<ExecutionEvent>,
): Supervision {
  return {
    pid: undefined,
    pids: async () => [],
    hasLeftovers: async () => false,
    signal: async (name) => kill(name),
    async stop({ signal, graceMs }) {
      if (await exitsWithin(events, 0)) return NOTHING_TO_STOP;
      kill(signal);
      if (!(await exitsWithin(events, graceMs))) kill("SIGKILL");
      if (await exitsWithin(events, KILL_WAIT_MS)) return STOPPED;
      throw new Error("the provider's process did not end");
    },
    dispose() {},
  };
}
