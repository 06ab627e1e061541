import { setImmediate as nextTurn } from "node:timers/promises";
import { concatMap, EMPTY, filter, firstValueFrom, type Observable, takeUntil } from "rxjs";
import { after, FOLLOW_MS } from "../../streams/time.ts";
import { type Execution, type ExecutionEvent, NOTHING_TO_STOP, STOPPED } from "../execution.ts";
import type { Launch, ProcessTree, Registration, System } from "../platform/system.ts";
import { type ExitLatch, exitsWithin } from "./exit-latch.ts";
import { KILL_WAIT_MS, stopSequence } from "./stop-sequence.ts";

/** The part of an execution that looks at its processes and signals them. */
type Supervision = Omit<Execution, "events" | "input" | "screen">;

/** For a command whose processes are not on this machine. */
export const UNSEEN: Pick<
  Execution,
  "listeners" | "activity" | "readsInput" | "footprints" | "hasLeftovers" | "enforceDeadline" | "checkSignal"
> = {
  listeners: async () => [],
  activity: async () => undefined,
  readsInput: async () => false,
  footprints: async () => [],
  hasLeftovers: async () => false,
  checkSignal() {},
  enforceDeadline() {},
};

export const superviseTree = (pid: number, tree: ProcessTree): Supervision => ({
  pid,
  listeners: () => tree.listeners(),
  isNeverSuspended: tree.isNeverSuspended,
  activity: () => tree.activity(),
  footprints: async () => (await tree.footprints?.()) ?? [],
  readsInput: async () => (await tree.readsInput?.()) ?? false,
  hasLeftovers: (options) => tree.hasLeftovers(options),
  enforceDeadline() {},
  checkSignal: (name) => tree.checkSignal?.(name),
  signal: (name) => tree.signal(name),
  async stop(request) {
    const target = await tree.stopTarget(request);
    return (await stopSequence(target, request)) === "absent" ? NOTHING_TO_STOP : target.report();
  },
  dispose() {},
});

/** The longest that a Pi which is late for a deadline waits to hear what happened meanwhile. */
const CATCH_UP_MS = 1000;

/** Completes once Node has read what its pipes hold now, which it does between its timers and its immediates. */
const pipesRead = after(0).pipe(concatMap(() => nextTurn()));

/** Takes charge of a child of Pi, and of everything that it starts. If it cannot, it kills them. */
export function superviseChild(
  system: System,
  launch: Launch,
  child: { pid: number; hasExited(): boolean },
  latch: ExitLatch,
): Supervision {
  const { pid } = child;
  let isWatched = true;
  const tree = system.tree({
    pid,
    nonce: launch.log.nonce,
    isSame: () => !child.hasExited(),
    isWatched: () => isWatched,
  });
  let registration: Registration;
  try {
    registration = system.guard(pid, launch);
  } catch (error) {
    tree.signal("SIGKILL").catch((failure) => launch.logError("failed start", failure));
    throw error;
  }
  // A deadline is the command's, and does not apply to what it leaves running.
  const exit = latch.events.pipe(filter(({ type }) => type === "exit"));
  let deadline: "none" | "set" | "met" = "none";
  let dueAt = Number.POSITIVE_INFINITY;
  const expiry = registration.expired.pipe(takeUntil(exit)).subscribe({
    next() {
      deadline = "met";
      latch.next({ type: "limit", reason: "timed out" });
    },
    complete: () => registration.cancelDeadline(),
  });
  // The guard reports a deadline before it kills, but on another pipe, which a busy Pi may read after the exit.
  latch.delayExit(() => (deadline === "set" && performance.now() >= dueAt ? pipesRead : EMPTY));
  /** A Pi that wakes late runs its timers first, and has not yet read the exit of a command that was in time. */
  async function endedInTime(): Promise<boolean> {
    const lateMs = performance.now() - dueAt;
    if (lateMs < FOLLOW_MS) return false;
    const news = latch.events.pipe(
      filter(({ type }) => type !== "unlogged"),
      takeUntil(after(Math.min(lateMs, CATCH_UP_MS)).pipe(concatMap(() => pipesRead))),
    );
    return (await firstValueFrom(news, { defaultValue: undefined }))?.type === "exit";
  }
  const supervision = superviseTree(pid, tree);
  return {
    ...supervision,
    enforceDeadline(ms) {
      if (expiry.closed || !Number.isFinite(ms)) return;
      deadline = "set";
      dueAt = performance.now() + ms;
      registration.enforceDeadline(ms);
    },
    async stop(request) {
      // A second SIGTERM from the guard would cut the command's clean-up short.
      if (deadline === "set" && !expiry.closed) registration.enforceDeadline(request.graceMs + KILL_WAIT_MS);
      if (request.reason === "timed out" && (await endedInTime())) return NOTHING_TO_STOP;
      const report = await supervision.stop(request);
      // The guard got there first, which is not the same as a command that ended by itself.
      return !report.found && deadline === "met" && isWatched ? STOPPED : report;
    },
    dispose() {
      isWatched = false;
      expiry.unsubscribe();
      registration.release();
    },
  };
}

/** For what a provider's own `spawn` returns. Its pid need not be a local process, so only its `kill` is used. */
export function superviseStandIn(
  kill: (name: NodeJS.Signals) => void,
  events: Observable<ExecutionEvent>,
): Supervision {
  async function send(name: NodeJS.Signals): Promise<boolean> {
    if (await exitsWithin(events, 0)) return false;
    kill(name);
    return true;
  }
  return {
    ...UNSEEN,
    pid: undefined,
    signal: async (name) => kill(name),
    async stop(request) {
      const result = await stopSequence({ send, endsWithin: (ms) => exitsWithin(events, ms) }, request);
      if (result === "survived") throw new Error("the provider's process did not end");
      return result === "absent" ? NOTHING_TO_STOP : STOPPED;
    },
    dispose() {},
  };
}
