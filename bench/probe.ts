// A Pi extension that reports, on SIGUSR2, the longest stall of Pi's event loop and its peak memory since last asked.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

export default function probe() {
  let last = performance.now();
  let stallMs = 0;
  let peak = 0;
  setInterval(() => {
    stallMs = Math.max(stallMs, performance.now() - last);
    peak = Math.max(peak, process.memoryUsage.rss());
    last = performance.now();
  }, 2).unref();
  process.on("SIGUSR2", () => {
    writeFileSync(join(process.env.HOME, "probe.json"), JSON.stringify({ stallMs, peakMiB: peak / 2 ** 20 }));
    [stallMs, peak] = [0, 0];
  });
}
