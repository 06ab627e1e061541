import { EventEmitter } from "node:events";
import { appendFileSync } from "node:fs";
import * as fc from "fast-check";
import { mergeMap } from "rxjs";
import { expect, test } from "vitest";
import { followTasks } from "../../src/streams/index.ts";
import { compress } from "../../src/streams/log/compress.ts";
import { marker } from "../../src/streams/log/markers.ts";
import { useLog } from "../support/following.ts";
import { cuts, split } from "../support/streams.ts";

/** One load of an extension that follows `task`. It resolves once that load has ended. */
async function loadAndUnload(task, seen: string[]) {
  const bus = new EventEmitter();
  bus.on("bg:states", ({ reply }) => reply([task]));
  const shutdowns = [];
  const on = (channel, handler) => bus.on(channel, handler) && (() => bus.off(channel, handler));
  const pi = {
    events: { on, emit: (channel, data) => bus.emit(channel, data) },
    on: (event, handler) => event === "session_shutdown" && shutdowns.push(handler),
  };
  const subscription = followTasks(pi)
    .pipe(mergeMap(({ lines }) => lines))
    .subscribe(({ text }) => seen.push(text));
  for (const shutDown of shutdowns) await shutDown();
  expect([subscription.closed, bus.listenerCount("bg:state")]).toEqual([true, 0]);
}

test("wherever in the bytes the reloads fall, each line comes once, and no marker", async () => {
  let count = 0;
  await fc.assert(
    fc.asyncProperty(cuts, async (at) => {
      const nonce = `${++count}`.padStart(16, "0");
      const task = { nonce, logPath: useLog(""), state: "running", logOpen: true };
      const bytes = Buffer.from(`€ one\r\n\x1b[31mtwo\x1b[0m\n1%\r99%\n\nlast${marker("EXIT", nonce)}:0\n`);
      const seen: string[] = [];
      for (const piece of split(bytes, at.slice(0, 6))) {
        appendFileSync(task.logPath, piece.bytes);
        await loadAndUnload(task, seen);
      }
      await compress(task.logPath);
      for (const _ of [1, 2]) await loadAndUnload({ ...task, state: "exited", logOpen: false }, seen);
      expect(seen).toEqual(["€ one", "two", "99%", "", "last"]);
    }),
    { numRuns: 25 },
  );
});
