import { ignoreElements } from "rxjs";
import { FOLLOW_MS, firstWithin } from "../../streams/time.ts";
import type { Execution } from "../execution.ts";
import { streamInput } from "../platform/child.ts";
import type { Launch, System } from "../platform/system.ts";
import { ExitLatch } from "./exit-latch.ts";
import { superviseChild } from "./supervision.ts";

/** Runs a local command under a wrapper that writes the log, so that Pi reads no output unless someone listens. */
export async function runLocal(system: System, launch: Launch): Promise<Execution> {
  const wrapper = await system.startWrapper(launch);
  const latch = new ExitLatch();
  wrapper.events.subscribe({
    next(event) {
      if (event.type === "exit" || event.type === "closed") wrapper.stdin?.destroy();
      latch.next(event);
    },
    complete: () => latch.complete(),
  });
  const supervision = superviseChild(system, launch, wrapper, latch);
  try {
    // Only now that the guard knows of it, or a crash in between would leave it running.
    await wrapper.run();
  } catch (error) {
    wrapper.abandon();
    supervision.dispose();
    if (wrapper.wasKeptReady) return runLocal(system, launch);
    throw error;
  }
  return {
    ...supervision,
    events: latch.events,
    input: wrapper.stdin && streamInput(wrapper.stdin),
    async hasLeftovers(options) {
      // The wrapper is about to exit, and once it has, an empty group saves reading the process table.
      if (latch.isClosed) await firstWithin(FOLLOW_MS, wrapper.events.pipe(ignoreElements()));
      return supervision.hasLeftovers(options);
    },
  };
}
