// A Pi extension that reports, on SIGUSR2, the longest stall of Pi's event loop and its peak memory since last asked,
// and what a garbage collection leaves.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

export default function probe() {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  let last = performance.now();
  let stallMs = 0;
  let peak = 0;
  setInterval(() => {
    stallMs = Math.max(stallMs, performance.now() - last);
    peak = Math.max(peak, process.memoryUsage.rss());
    last = performance.now();
  }, 2).unref();
  process.on("SIGUSR2", () => {
    // The second collection waits for the buffers that the first one freed.
    collect();
    collect();
    const { heapUsed, external } = process.memoryUsage();
    const figures = { stallMs, peakMiB: peak / 2 ** 20, heldMiB: (heapUsed + external) / 2 ** 20 };
    writeFileSync(join(process.env.HOME, "probe.json"), JSON.stringify(figures));
    [stallMs, peak, last] = [0, 0, performance.now()];
  });
}
