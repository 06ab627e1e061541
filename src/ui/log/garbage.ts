import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { processWide } from "../../process/process-wide.ts";

// Reading a log makes short-lived buffers and strings, of which V8 lets up to 100 MiB pile up before it frees any. So
// the views ask for a collection of the young objects as they read. One takes about a millisecond.

const COLLECT_EVERY_BYTES = 2 * 2 ** 20;
/** A small read counts as this much, for the garbage that drawing its lines makes. */
const LEAST_BYTES = 32 * 1024;

type Collect = (options: { type: "minor" }) => void;

/** V8 gives `gc` only to a context that is made while the flag is on. Pi's Bun binary has no V8, and collects by itself. */
function findCollector(): Collect | undefined {
  if (process.versions.bun) return undefined;
  if (globalThis.gc) return globalThis.gc;
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("globalThis.gc");
  setFlagsFromString("--no-expose-gc");
  return collect;
}

let uncollectedBytes = 0;

/** Says that a view has read this much of a log. */
export function countGarbage(bytes: number): void {
  uncollectedBytes += Math.max(LEAST_BYTES, bytes);
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  processWide("garbage-collector/1", findCollector)?.({ type: "minor" });
}
