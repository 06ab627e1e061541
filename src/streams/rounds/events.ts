import {
  concat,
  concatMap,
  defaultIfEmpty,
  defer,
  distinctUntilChanged,
  EMPTY,
  endWith,
  exhaustMap,
  filter,
  ignoreElements,
  map,
  merge,
  mergeMap,
  NEVER,
  type Observable,
  type OperatorFunction,
  of,
  pairwise,
  raceWith,
  repeat,
  type SchedulerLike,
  Subject,
  startWith,
  switchMap,
  take,
  takeUntil,
  takeWhile,
  tap,
  timer,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import type { Line, Passage } from "../shapes.ts";
import { checkCleaned, linesOf } from "../text/lines.ts";
import { RoundCutter, type RoundEvent } from "./cutter.ts";
import { AT_ONCE, LONG_QUIET, SHORTEST_QUIET } from "./patience.ts";
import type { PageLoad, VitePage } from "./vite.ts";

export type { RoundEvent };

export interface RoundsOptions {
  /** The unit of every wait: a round ends after at most thirty times this without output. Default: 1000. */
  readonly quietMs?: number;
  /** The most UTF-8 bytes of a round's `text`. Default: 4096. */
  readonly maxBytes?: number;
  /** Whether the command is still working. It is asked only when the log goes quiet with a round open. */
  readonly isBusy?: () => Observable<boolean> | Promise<boolean>;
  /**
   * Whether a process that the command started after `since`, in the scheduler's time, is still running. A round that
   * has not failed then waits for it. It is asked only when the round would otherwise end.
   */
  readonly isStepRunning?: (since: number) => Observable<boolean> | Promise<boolean>;
  /**
   * For a server: whether its port is open. A start that shows no trouble then passes once it is quiet and listens,
   * whatever it prints. It is asked only while an open round depends on it.
   */
  readonly isListening?: () => Observable<boolean> | Promise<boolean>;
  /**
   * For a Vite dev server: requests its page and modules, and says whether they compile, or gives nothing if that is
   * unknown. It is asked at each start and change, and the round waits up to ten times `quietMs` for it.
   */
  readonly loadPage?: (page: VitePage) => Observable<PageLoad | undefined> | Promise<PageLoad | undefined>;
  /** Emits when files have changed. If Vite has not said so, its page is loaded, and news from that makes a round. */
  readonly changes?: Observable<unknown>;
  /** The times at which code changed, by the scheduler. A server that compiles on request fails at a 5xx after one. */
  readonly edits?: Observable<number>;
  /** The clock. The default's timers do not keep Node alive. */
  readonly scheduler?: SchedulerLike;
}

/** Output, the log's two ends, a change to the files, an edit's time, whether the port is open, or what a page showed. */
type Input = Passage | Line | "begin" | "end" | "change" | number | boolean | Loaded;
type Loaded = { readonly page: VitePage; readonly load: PageLoad | undefined };

const LONGEST_QUIET_MS = 3_600_000;

function check(quietMs: number, maxBytes: number): void {
  if (!(quietMs > 0 && quietMs <= LONGEST_QUIET_MS)) {
    throw new RangeError(`"quietMs" must be more than 0 and at most ${LONGEST_QUIET_MS}, not ${quietMs}`);
  }
  if (!(maxBytes >= 0)) throw new RangeError(`"maxBytes" must be 0 or more, not ${maxBytes}`);
}

/** As `rounds()`, but it also says when each round begins, and first shows trouble or work. Beginnings and ends alternate. */
export function roundEvents(options: RoundsOptions = {}): OperatorFunction<Passage | Line, RoundEvent> {
  const { quietMs = 1000, maxBytes = 4096, isBusy, isStepRunning, isListening, loadPage } = options;
  const { changes = EMPTY, edits = EMPTY, scheduler = quietScheduler } = options;
  const pause = (units: number): Observable<never> => timer(units * quietMs, scheduler).pipe(ignoreElements());

  /** Completes once the command is idle, or has been busy for `units`. */
  function whileBusy(units: number): Observable<never> {
    if (!isBusy || units === 0) return EMPTY;
    return defer(isBusy).pipe(
      take(1),
      defaultIfEmpty(false),
      repeat({ delay: () => timer(quietMs / 2, scheduler) }),
      filter((busy) => !busy),
      raceWith(Number.isFinite(units) ? timer(units * quietMs, scheduler) : NEVER),
      take(1),
      ignoreElements(),
    );
  }

  /** Completes once no step of the round is running, or it has had its time. */
  function whileStepRuns(cutter: RoundCutter): Observable<never> {
    const { stepWait } = cutter;
    if (!isStepRunning || !stepWait) return EMPTY;
    return defer(() => isStepRunning(stepWait.since)).pipe(
      take(1),
      defaultIfEmpty(false),
      repeat({ delay: () => timer(SHORTEST_QUIET * quietMs, scheduler) }),
      tap((isRunning) => cutter.seeStep(isRunning)),
      // The last words of a step that has just ended may be on their way.
      concatMap((isRunning, look) =>
        isRunning || look === 0 ? of(isRunning) : concat(pause(SHORTEST_QUIET), of(false)),
      ),
      takeWhile((isRunning) => isRunning && scheduler.now() < stepWait.until),
      ignoreElements(),
    );
  }

  /** Waits out a round's patience, of which `waited` has passed. */
  function wait(cutter: RoundCutter, waited: number): Observable<never> {
    const { quiet = 0, busy = 0, isLearning } = cutter.patience ?? {};
    // A closing line that is followed by silent work is not where runs end.
    const worksOn = isBusy && isLearning ? defer(isBusy).pipe(take(1), filter(Boolean)) : EMPTY;
    const look = worksOn.pipe(
      tap(() => cutter.seeBusy()),
      ignoreElements(),
    );
    return concat(merge(look, quiet > waited ? pause(quiet - waited) : EMPTY), whileBusy(busy));
  }

  /** What happens if no more output comes. */
  function silence(cutter: RoundCutter): Observable<RoundEvent> {
    const { patience, hasUnfinished } = cutter;
    if (!patience) return EMPTY;
    const first = hasUnfinished ? SHORTEST_QUIET : Math.min(SHORTEST_QUIET, patience.quiet);
    return concat(
      pause(first),
      defer(() => cutter.readUnfinished()),
      defer(() => wait(cutter, first)),
      defer(() => whileStepRuns(cutter)),
      defer(() => cutter.end("quiet")),
    );
  }

  /** Whether the port is open, at first and at each change, for each round that asks. */
  function portsFor(askers: Observable<number | undefined>): Observable<boolean> {
    if (!isListening) return EMPTY;
    const answers = timer(0, SHORTEST_QUIET * quietMs, scheduler).pipe(
      exhaustMap(() => defer(isListening).pipe(take(1))),
      distinctUntilChanged(),
    );
    return askers.pipe(
      distinctUntilChanged(),
      switchMap((round) => (round === undefined ? EMPTY : answers)),
    );
  }

  /** Each page is loaded once, and a newer change cancels its load. */
  function loadsFor(wanted: Observable<readonly VitePage[]>): Observable<Loaded> {
    if (!loadPage) return EMPTY;
    // A save may come in several writes, and Vite may tell of it in several lines.
    const loadOf = (page: VitePage): Observable<Loaded> =>
      concat(
        pause(AT_ONCE),
        defer(() => loadPage(page)),
      ).pipe(
        takeUntil(timer(LONG_QUIET * quietMs, scheduler)),
        take(1),
        defaultIfEmpty(undefined),
        map((load) => ({ page, load })),
        takeUntil(wanted.pipe(filter((pages) => !pages.includes(page)))),
      );
    return wanted.pipe(
      startWith<readonly VitePage[]>([]),
      pairwise(),
      mergeMap(([before, pages]) => pages.filter((page) => !before.includes(page))),
      mergeMap(loadOf),
    );
  }

  function eventsFor(cutter: RoundCutter, input: Input): RoundEvent[] {
    if (input === "begin") return isListening ? cutter.begin() : [];
    if (input === "end") return [...cutter.readUnfinished(), ...cutter.end("end of log")];
    if (typeof input === "boolean" || input === "change") {
      if (input === "change") cutter.seeChange();
      else cutter.seePort(input);
      return [];
    }
    if (typeof input === "number") return cutter.seeEdit(input);
    if ("page" in input) return cutter.seeLoad(input.page, input.load);
    checkCleaned("rounds", input);
    return cutter.push("everyFrame" in input ? linesOf(input) : [input]);
  }

  return (source) =>
    defer(() => {
      check(quietMs, maxBytes);
      const can = { isServer: Boolean(isListening), loadsPages: Boolean(loadPage) };
      const cutter = new RoundCutter({ maxBytes, quietMs, ...can, now: () => scheduler.now() });
      const askers = new Subject<number | undefined>();
      const pages = new Subject<readonly VitePage[]>();
      const ask = (): void => {
        askers.next(cutter.roundAskingForPort);
        pages.next(cutter.pagesToLoad);
      };
      const log = source.pipe(startWith("begin" as const), endWith("end" as const));
      const unnamed = changes.pipe(
        filter(() => cutter.mayHaveUnnamedChange),
        map(() => "change" as const),
      );
      const untried = edits.pipe(filter((at) => cutter.needsEdit(at)));
      return merge(portsFor(askers), loadsFor(pages), unnamed, untried, log).pipe(
        takeWhile((input) => input !== "end", true),
        switchMap((input) => {
          const events = eventsFor(cutter, input);
          ask();
          return concat(events, silence(cutter).pipe(tap(ask)));
        }),
      );
    });
}
