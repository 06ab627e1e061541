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
  startWith,
  takeUntil,
} from "rxjs";
import type { Session } from "../../streams/task/session.ts";
import { isService } from "../../streams/task/spec.ts";
import type { Task } from "../../streams/task/task.ts";
import { after } from "../../streams/time.ts";

const COMPANY_MS = 100;
/** A digest of the largest log is ready sooner than this. */
const COMPOSING_MS = 2500;

const whenever = ({ outbox, events }: Session, holds: () => boolean): Observable<unknown> =>
  merge(outbox.changes, events).pipe(startWith(0), filter(holds));

/** Emits when no other notice could join those that are ready, or after 100 ms. */
export function company(session: Session): Observable<unknown> {
  const { outbox, tasks } = session;
  const isAlone = (): boolean => {
    const reporting = new Set(outbox.ready.map(({ task }) => task));
    const isDone = (task: Task): boolean => reporting.has(task) && !task.status.exiting;
    return !outbox.isComposing && tasks.running.every(isDone);
  };
  return race(whenever(session, isAlone), after(COMPANY_MS));
}

/** Emits when every due notice has its text. */
export const composed = (session: Session): Observable<unknown> =>
  race(
    whenever(session, () => !session.outbox.isComposing),
    after(COMPOSING_MS),
  );

/** Keeps a print or JSON run open for its jobs. Each is waited for only so long, counted from the first wait. */
export class HeadlessWait {
  readonly #session: Session;
  readonly #seconds: number;
  readonly #limits = new WeakMap<Task, number>();

  constructor(session: Session, seconds: number) {
    this.#session = session;
    this.#seconds = seconds;
  }

  /** Emits when there is something to tell, or nothing left to wait for. */
  news(): Observable<unknown> {
    const { outbox, tasks } = this.#session;
    const jobs = (): Task[] => tasks.running.filter(({ spec }) => !isService(spec));
    const isOver = (): boolean => outbox.hasWaking || (jobs().length === 0 && !outbox.isComposing);
    const failedStops = from(jobs()).pipe(mergeMap((job) => this.#stopAtLimit(job)));
    return merge(
      whenever(this.#session, isOver).pipe(concatMap(() => (jobs().length > 0 ? company(this.#session) : of(0)))),
      failedStops,
    );
  }

  /** Emits only if the job cannot be stopped. */
  #stopAtLimit(job: Task): Observable<unknown> {
    const limit = this.#limits.get(job) ?? Date.now() + this.#seconds * 1000;
    this.#limits.set(job, limit);
    const { limitSeconds } = job.status;
    if (limitSeconds && job.startedAt + limitSeconds * 1000 > Math.max(limit, Date.now())) return EMPTY;
    const detail = `stopped because this run waits at most ${this.#seconds} s (headlessWaitSeconds)`;
    return after(limit - Date.now()).pipe(
      takeUntil(job.ended),
      concatMap(() => job.stop("timed out", { detail })),
      concatMap(() => EMPTY),
      catchError(() => of(0)),
    );
  }
}
