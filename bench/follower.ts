// Follows the files that its parent names, and answers each later message with its CPU time and the lines so far.
import { lines, sanitize, tailFile } from "../src/streams/index.ts";

let count = 0;
process.on("message", (paths: string[]) => {
  for (const path of paths) {
    tailFile(path)
      .pipe(sanitize(), lines())
      .subscribe(() => count++);
  }
  const { user, system } = process.cpuUsage();
  process.send({ cpuMs: (user + system) / 1000, at: performance.now(), count });
});
