import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";

export const hasExited = (child: ChildProcess): boolean => (child.exitCode ?? child.signalCode) !== null;

/** Keeps a child from holding Pi alive or crashing it. A pipe breaks when the child dies, which its exit tells. */
export function unreference(child: ChildProcess): void {
  const pipes = [child.stdin, child.stdout, child.stderr] as (Socket | null)[];
  for (const pipe of pipes) pipe?.on("error", () => {});
  // Bun's stdin has no `unref` and needs none, and a provider's stand-in may have none at all.
  for (const handle of [child, ...pipes]) handle?.unref?.();
}
