import { firstValueFrom, Subject } from "rxjs";
import { expect, test } from "vitest";
import { followDetached } from "../../src/process/executions/detached.ts";

test("a log write that fails just after a detached command's exit is reported before the look that ends it", async () => {
  let outcome: object = { kind: "exited", code: 127 };
  let isAlive = true;
  let duringLook = () => {};
  const livenessTicks = new Subject();
  const system = {
    livenessTicks,
    endRecords: { read: async () => ({ outcome, at: Date.now() }) },
    identify: async () => (isAlive ? { start: "1" } : undefined),
    tree: () => ({
      hasProcesses: async () => isAlive,
      async hasLeftovers() {
        duringLook();
        return false;
      },
      stopTarget: () => new Promise(() => {}),
    }),
  };
  const handle = { pid: 0, start: "1", folder: "", nonce: "", graceMs: 60_000, sessionId: "" };
  const execution = followDetached(system, handle, expect.unreachable);
  const seen = [];
  execution.events.subscribe((event) => seen.push(event.outcome?.kind ?? event.type));
  await firstValueFrom(execution.events);
  expect(await execution.hasLeftovers({ daemons: true })).toBe(false);
  expect(seen).toEqual(["exited"]);

  duringLook = () => {
    outcome = { kind: "killed", reason: "log write failed" };
    isAlive = false;
  };
  const look = execution.hasLeftovers({ daemons: true }).then(() => seen.push("looked"));
  setImmediate(() => livenessTicks.next(0));
  await look;
  expect(seen).toEqual(["exited", "killed", "closed", "looked"]);
});
