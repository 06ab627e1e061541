import type { Writable } from "node:stream";
import type { Input } from "../execution.ts";

export function streamInput(stream: Writable): Input {
  stream.on("error", () => {}); // the command closed its end, which `open` now shows
  // Counted here, since Bun's `writableLength` is always 0.
  let backlog = 0;
  return {
    get open() {
      return stream.writable;
    },
    get backlog() {
      return backlog;
    },
    write(text) {
      const bytes = Buffer.from(text);
      backlog += bytes.length;
      stream.write(bytes, () => {
        backlog -= bytes.length;
      });
    },
    end: () => void stream.end(),
  };
}
