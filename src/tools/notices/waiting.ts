import {
  catchError,
  concatMap,
  EMPTY,
  filter,
  from,
  merge,
  mergeMap,
  type Observable,
  of,
  race,
  takeUntil,
} from "rxjs";
import {
  type Attention,
  type Engine,
  hasExited,
  hasWakingNotice,
  isComposing,
  isService,
  readyNotices,
  type Task,
} from "../../engine/index.ts";

const BATCH_MS = 100;
/** A digest of the largest log is ready sooner than this. */
const COMPOSING_MS = 2500;

const whenever = ({ attention, events }: Engine, holds: (state: Attention) => boolean): Observable<unknown> =>
  merge(attention.states, events).pipe(filter(() => holds(attention.state)));

/** Emits when no other notice could join those that are ready, or after 100 ms. */
export function batchComplete(engine: Engine): Observable<unknown> {
  const isComplete = (attention: Attention): boolean => {
    const inBatch = new Set(readyNotices(attention).map(({ task }) => task));
    return !isComposing(attention) && engine.tasks.running.every((task) => inBatch.has(task) && !hasExited(task.state));
  };
  return race(whenever(engine, isComplete), engine.clock.after(BATCH_MS));
}

/** Emits when every due notice has its text. */
export const composed = (engine: Engine): Observable<unknown> =>
  race(
    whenever(engine, (attention) => !isComposing(attention)),
    engine.clock.after(COMPOSING_MS),
  );

/** Keeps a print or JSON run open for its jobs. Each is waited for only so long, counted from the first wait. */
export class HeadlessWait {
  readonly #engine: Engine;
  readonly #seconds: number;
  readonly #limits = new WeakMap<Task, number>();

  constructor(engine: Engine, seconds: number) {
    this.#engine = engine;
    this.#seconds = seconds;
  }

  /** Emits when there is something to tell, or nothing left to wait for. */
  news(): Observable<unknown> {
    const engine = this.#engine;
    const jobs = (): Task[] => engine.tasks.running.filter(({ spec }) => !isService(spec));
    const isOver = (attention: Attention): boolean =>
      hasWakingNotice(attention) || (jobs().length === 0 && !isComposing(attention));
    return merge(
      whenever(engine, isOver).pipe(concatMap(() => (jobs().length > 0 ? batchComplete(engine) : of(0)))),
      from(jobs()).pipe(mergeMap((job) => this.#stopAtLimit(job))),
    );
  }

  /** Emits only if the job cannot be stopped. */
  #stopAtLimit(job: Task): Observable<unknown> {
    const { clock } = this.#engine;
    const limit = this.#limits.get(job) ?? clock.now() + this.#seconds * 1000;
    this.#limits.set(job, limit);
    const { limitSeconds, startedAt } = job.state;
    if (limitSeconds && startedAt + limitSeconds * 1000 > Math.max(limit, clock.now())) return EMPTY;
    const detail = `stopped because this run waits at most ${this.#seconds} s (headlessWaitSeconds)`;
    return clock.at(limit).pipe(
      takeUntil(job.ended),
      concatMap(() => this.#engine.stop(job, { reason: "timed out", detail })),
      concatMap(() => EMPTY),
      catchError(() => of(0)),
    );
  }
}
