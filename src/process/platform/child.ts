import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import type { Input } from "../execution.ts";

export const hasExited = (child: ChildProcess): boolean => (child.exitCode ?? child.signalCode) !== null;

/** Keeps a child from holding Pi alive or crashing it. A pipe breaks when the child dies, which its exit tells. */
export function unreference(child: ChildProcess): void {
  const pipes = [child.stdin, child.stdout, child.stderr] as (Socket | null)[];
  for (const pipe of pipes) pipe?.on("error", () => {});
  // Bun's stdin has no `unref` and needs none, and a provider's stand-in may have none at all.
  for (const handle of [child, ...pipes]) handle?.unref?.();
}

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
