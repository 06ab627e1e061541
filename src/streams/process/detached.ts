import {
  concat,
  concatMap,
  EMPTY,
  endWith,
  filter,
  firstValueFrom,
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
} from "rxjs";
import { coalesce } from "../coalesce.ts";
import type { Absorb } from "../errors.ts";
import { after, every, LIVENESS_MS, SIZE_MS, sizeTicks } from "../time.ts";
import { outcomeOf } from "./child.ts";
import type { Execution, ExecutionEvent, Launch } from "./execution.ts";
import { Family, KILL_WAIT_MS } from "./family.ts";
import { spawnWrapper } from "./spawning.ts";
import { findProcess, HAS_PROCFS } from "./table.ts";
import { readVerdict, recordCode, recordKill, type Verdict } from "./verdict.ts";
import { DETACHED_NAME, type DetachedLimits, detachedScript, shellRunning } from "./wrapper.ts";

export interface WrapperIdentity {
  readonly pid: number;
  readonly start: string;
}

export interface DetachedHandle extends WrapperIdentity {
  readonly folder: string;
  readonly nonce: string;
  readonly graceMs: number;
  /** The session that is following the task. */
  readonly sessionId: string;
  readonly absorb: Absorb;
}

export const isWrapperAlive = async ({ pid, start }: WrapperIdentity): Promise<boolean> =>
  (await findProcess(pid))?.start === start;

/** Follows a detached command, which need not be a child of this Pi. `hints` say when to look at once. */
export function followDetached(handle: DetachedHandle, hints: Observable<unknown> = EMPTY): Execution {
  const { pid, start, folder, nonce, graceMs, sessionId, absorb } = handle;
  const family = new Family({ leader: pid, nonce, isLeader: (proc) => proc.start === start, isWatched: () => false });
  let killed = false;

  /** The first thing `look` finds. A look that fails is tried again, so it cannot hide a real exit. */
  const first = <T>(ticks: Observable<unknown>, look: () => Promise<T | undefined | false>): Observable<T> =>
    merge(hints, ticks).pipe(
      startWith(0),
      coalesce(look),
      retry({
        delay(error) {
          absorb("detached", error);
          return after(SIZE_MS);
        },
      }),
      filter((found): found is T => Boolean(found)),
      take(1),
    );

  const gone = first(HAS_PROCFS ? sizeTicks : every(LIVENESS_MS), async () => !(await isWrapperAlive(handle))).pipe(
    shareReplay({ bufferSize: 1, refCount: true }),
  );
  const lastWord = first<Verdict>(sizeTicks, async () => {
    const verdict = await readVerdict(folder, sessionId);
    if (verdict || (await family.isAlive())) return verdict;
    await recordCode(folder, "unknown").catch((error) => absorb("detached", error));
    return (await readVerdict(folder, sessionId)) ?? { outcome: { kind: "unknown" }, at: Date.now() };
  });

  /** The wrapper's own kill reaches only its group, and another Pi may have died half-way through its kill. */
  function finishKill(verdict: Verdict): Observable<Verdict> {
    if (verdict.outcome.kind !== "killed" || killed) return of(verdict);
    killed = true;
    const overdueIn = verdict.at + graceMs + KILL_WAIT_MS - Date.now();
    const stopStragglers = (): void =>
      void family.stop({ signal: "SIGKILL", graceMs, daemons: false }).catch((error) => absorb("detached", error));
    after(overdueIn).subscribe(stopStragglers);
    return race(gone, after(overdueIn)).pipe(map(() => verdict));
  }

  const early = race(
    first(sizeTicks, () => readVerdict(folder, sessionId)),
    gone.pipe(map(() => undefined)),
  ).pipe(filter((verdict) => verdict !== undefined));
  const events = concat(early, gone.pipe(ignoreElements()), lastWord).pipe(
    concatMap(finishKill),
    map((verdict): ExecutionEvent => ({ type: "exit", ...verdict })),
    endWith<ExecutionEvent, [ExecutionEvent]>({ type: "closed" }),
    shareReplay({ refCount: true }),
  );

  return {
    pid,
    events,
    pids: async () => (await family.members()).map((member) => member.pid),
    hasLeftovers: async () => !killed && family.hasLeftovers(),
    signal: (name) => family.signal(name),
    async stop(request) {
      if (request.reason && (await family.isAlive())) await recordKill(folder, request.reason, sessionId);
      return family.stop(request);
    },
    dispose() {},
  };
}

/** Starts a command that outlives Pi. It runs only once `record` has succeeded, so none is ever unaccounted for. */
export async function runDetached(
  launch: Launch,
  limits: DetachedLimits,
  sessionId: string,
  record: (wrapper: WrapperIdentity) => void,
): Promise<Execution> {
  const shell = shellRunning(detachedScript(launch, limits), DETACHED_NAME, launch.env);
  const wrapper = await spawnWrapper({ ...launch, ...shell }, ["ignore", launch.logFd, "ignore", "pipe"]);
  const { child, pid, control, reports } = wrapper;
  try {
    const start = (await findProcess(pid))?.start;
    if (start === undefined) throw new Error("the wrapper died at once");
    record({ pid, start });
    control.write("recorded\n");
    await firstValueFrom(reports, { defaultValue: undefined });
    // Only a parent learns of `kill -9 0`, which leaves the wrapper no time to record anything.
    child.once("exit", (_code, signal) => {
      const outcome = outcomeOf(null, signal);
      if (outcome.kind === "exited") recordCode(limits.folder, outcome.code).catch(() => {});
    });
    const { folder, graceMs } = limits;
    const handle = { pid, start, folder, graceMs, sessionId, nonce: launch.nonce, absorb: launch.absorb };
    return followDetached(handle, reports.pipe(endWith("gone")));
  } catch (error) {
    control.destroy();
    throw error;
  }
}
