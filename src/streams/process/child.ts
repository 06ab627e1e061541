import { constants } from "node:os";
import type { Writable } from "node:stream";
import type { Execution, Input, Launch, Outcome } from "./execution.ts";
import { Family } from "./family.ts";
import { guard } from "./guard.ts";

/** Death by a signal reads as 128 plus its number, as in a shell. */
export function outcomeOf(code: number | null, signal: NodeJS.Signals | null): Outcome {
  if (signal) return { kind: "exited", code: 128 + constants.signals[signal] };
  return code === null ? { kind: "unknown" } : { kind: "exited", code };
}

export const signalName = (number: number): NodeJS.Signals | undefined =>
  Object.entries(constants.signals).find(([, value]) => value === number)?.[0] as NodeJS.Signals | undefined;

export type Supervision = Pick<Execution, "pid" | "pids" | "hasLeftovers" | "signal" | "stop" | "dispose">;

/** Takes charge of a child of Pi that leads its own session, and of everything that it starts. */
export function supervise(pid: number, hasExited: () => boolean, { nonce, absorb }: Launch): Supervision {
  let watched = true;
  const family = new Family({ leader: pid, nonce, isLeader: () => !hasExited(), isWatched: () => watched });
  guard.add(pid, absorb);
  return {
    pid,
    pids: async () => (await family.members()).map((member) => member.pid),
    hasLeftovers: () => family.hasLeftovers(),
    signal: (name) => family.signal(name),
    stop: (request) => family.stop(request),
    dispose() {
      watched = false;
      guard.remove(pid);
    },
  };
}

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
