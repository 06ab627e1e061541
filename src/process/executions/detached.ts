import {
  concat,
  concatMap,
  EMPTY,
  endWith,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  race,
  retry,
  shareReplay,
  startWith,
  take,
  takeUntil,
  tap,
} from "rxjs";
import { coalesce } from "../../streams/coalesce.ts";
import type { LogError } from "../../streams/errors.ts";
import { after, firstWithin, SIZE_MS, sizeTicks } from "../../streams/time.ts";
import type { Execution, ExecutionEvent } from "../execution.ts";
import type { DetachedHandle, EndRecord, ProcessIdentity } from "../platform/platform.ts";
import type { Launch, System, Wrapper } from "../platform/system.ts";
import { KILL_WAIT_MS } from "./stop-sequence.ts";
import { superviseTree } from "./supervision.ts";

export const processExists = async (system: System, { pid, start }: ProcessIdentity): Promise<boolean> =>
  (await system.identify(pid))?.start === start;

/** Follows a detached command, which need not be a child of this Pi. If it is, its `wrapper` says when to look. */
export function followDetached(
  system: System,
  handle: DetachedHandle,
  logError: LogError,
  wrapper?: Wrapper,
): Execution {
  const { pid, start, folder, nonce, graceMs, sessionId } = handle;
  const { endRecords } = system;
  const hints = wrapper?.events.pipe(endWith("gone")) ?? EMPTY;
  /** Our own kill, if it could not be written down. */
  let unrecorded: EndRecord | undefined;
  const readEnd = async (): Promise<EndRecord | undefined> => unrecorded ?? endRecords.read(folder, sessionId);
  const tree = system.tree({
    pid,
    nonce,
    isSame: (other) => other === start,
    isWatched: () => wrapper?.hasExited() === false,
    async endedAt() {
      const end = await readEnd().catch(() => undefined);
      return end?.outcome.kind === "unknown" ? undefined : end?.at;
    },
  });
  const supervision = superviseTree(pid, tree);
  const report = (error: unknown): void => logError("detached", error);
  let killed = false;

  /** The first thing `look` finds. A look that fails is tried again, so it cannot hide a real exit. */
  const first = <T>(ticks: Observable<unknown>, look: () => Promise<T | undefined | false>): Observable<T> =>
    merge(hints, ticks).pipe(
      startWith(0),
      coalesce(look),
      tap({ error: report }),
      retry({ delay: () => after(SIZE_MS) }),
      filter((found): found is T => Boolean(found)),
      take(1),
    );

  const gone = first(
    system.livenessTicks,
    async () => wrapper?.hasExited() ?? !(await processExists(system, handle)),
  ).pipe(shareReplay({ bufferSize: 1, refCount: true }));
  const final = first<EndRecord>(sizeTicks, async () => {
    const end = await readEnd();
    if (end || (await tree.hasProcesses())) return end;
    await endRecords.writeCode(folder, "unknown").catch(report);
    return (await readEnd()) ?? { outcome: { kind: "unknown" }, at: Date.now() };
  });

  /** The wrapper's own kill reaches only its group, and another Pi may have died half-way through its kill. */
  function finishKill(end: EndRecord): Observable<EndRecord> {
    if (end.outcome.kind !== "killed" || killed) return of(end);
    killed = true;
    const overdueIn = end.at + graceMs + KILL_WAIT_MS - Date.now();
    after(overdueIn).subscribe(() => supervision.stop({ signal: "SIGKILL", graceMs, daemons: false }).catch(report));
    return race(gone, after(overdueIn)).pipe(map(() => end));
  }

  const early = first(sizeTicks, readEnd).pipe(takeUntil(gone));
  const events = concat(early, gone.pipe(ignoreElements()), final).pipe(
    concatMap(finishKill),
    map((end): ExecutionEvent => ({ type: "exit", ...end })),
    endWith<ExecutionEvent, [ExecutionEvent]>({ type: "closed" }),
    shareReplay({ refCount: true }),
  );

  return {
    ...supervision,
    events,
    async hasLeftovers(options) {
      if (killed) return false;
      const isAnyLeft = await tree.hasLeftovers(options);
      // The last write to the log can fail after the exit, even during that look, and the task must not end unaware.
      const end = await readEnd().catch(() => undefined);
      if (end?.outcome.kind === "killed") await firstWithin(graceMs + KILL_WAIT_MS, events.pipe(ignoreElements()));
      return !killed && isAnyLeft;
    },
    async stop(request) {
      const { reason } = request;
      if (reason && (await tree.hasProcesses())) {
        await endRecords.writeKill(folder, reason, sessionId).catch((error) => {
          report(error);
          unrecorded ??= { outcome: { kind: "killed", reason }, at: Date.now() };
        });
      }
      return supervision.stop(request);
    },
  };
}

/** Starts a command that outlives Pi. It runs only once `record` has succeeded, so none is ever unaccounted for. */
export async function runDetached(
  system: System,
  launch: Launch,
  detach: NonNullable<Launch["detach"]>,
): Promise<Execution> {
  const { folder, sessionId } = detach;
  const wrapper = await system.startWrapper(launch);
  try {
    const { pid } = wrapper;
    const start = (await system.identify(pid))?.start;
    if (start === undefined) throw new Error("the wrapper died at once");
    detach.record({ pid, start });
    await wrapper.run();
    // Only a parent learns of `kill -9 0`, which leaves the wrapper no time to record anything.
    wrapper.events.subscribe((event) => {
      if (event.type !== "exit" || event.outcome.kind !== "exited" || !wrapper.hasExited()) return;
      system.endRecords.writeCode(folder, event.outcome.code).catch((error) => launch.logError("detached", error));
    });
    const handle = { pid, start, folder, sessionId, graceMs: launch.graceMs, nonce: launch.log.nonce };
    return followDetached(system, handle, launch.logError, wrapper);
  } catch (error) {
    wrapper.abandon();
    throw error;
  }
}
