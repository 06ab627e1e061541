import { catchError, concatMap, EMPTY, from, merge, mergeMap, type Observable, of, takeUntil } from "rxjs";
import type { Engine, Task } from "../../engine/index.ts";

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
    const { tasks, notices } = this.#engine;
    const jobs = (): Task[] => tasks.running.filter(({ facts }) => !facts.isService);
    const isOver = (): boolean => notices.hasWaking || (jobs().length === 0 && !notices.isComposing);
    return merge(
      notices.whenever(isOver).pipe(concatMap(() => (jobs().length > 0 ? notices.batchComplete() : of(0)))),
      from(jobs()).pipe(mergeMap((job) => this.#stopAtLimit(job))),
    );
  }

  /** Emits only if the job cannot be stopped. */
  #stopAtLimit(job: Task): Observable<unknown> {
    const { clock } = this.#engine;
    const limit = this.#limits.get(job) ?? clock.now() + this.#seconds * 1000;
    this.#limits.set(job, limit);
    const { limitSeconds, startedAt } = job.facts;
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
