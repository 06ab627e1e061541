import type { Writable } from "node:stream";
import type { Input } from "../execution.ts";

export function streamInput(stream: Writable): Input {
  stream.on("error", () => {}); // the command closed its end, which `open` now shows
  return {
    get open() {
      return stream.writable;
    },
    get backlog() {
      return stream.writableLength;
    },
    write: (text) => void stream.write(Buffer.from(text)),
    end: () => void stream.end(),
  };
}
