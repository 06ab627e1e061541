import {
  concat,
  defaultIfEmpty,
  defer,
  EMPTY,
  endWith,
  filter,
  ignoreElements,
  NEVER,
  type Observable,
  type OperatorFunction,
  raceWith,
  repeat,
  type SchedulerLike,
  switchMap,
  take,
  timer,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import type { Line, Passage } from "../shapes.ts";
import { checkCleaned, linesOf } from "../text/lines.ts";
import { RoundCutter, type RoundEvent } from "./cutter.ts";
import { SHORTEST_QUIET } from "./patience.ts";

export type { RoundEvent };

export interface RoundsOptions {
  /** The unit of every wait: a round ends after a quarter of this to thirty times this without output. Default: 1000. */
  readonly quietMs?: number;
  /** The most UTF-8 bytes of a round's `text`. Default: 4096. */
  readonly maxBytes?: number;
  /** Whether the command is still working. It is asked only when the log goes quiet with a round open. */
  readonly isBusy?: () => Observable<boolean> | Promise<boolean>;
  /** The clock. The default's timers do not keep Node alive. */
  readonly scheduler?: SchedulerLike;
}

const LONGEST_QUIET_MS = 3_600_000;

function check(quietMs: number, maxBytes: number): void {
  if (!(quietMs > 0 && quietMs <= LONGEST_QUIET_MS)) {
    throw new RangeError(`"quietMs" must be more than 0 and at most ${LONGEST_QUIET_MS}, not ${quietMs}`);
  }
  if (!(maxBytes >= 0)) throw new RangeError(`"maxBytes" must be 0 or more, not ${maxBytes}`);
}

/** As `rounds()`, but it also says when each round begins. Beginnings and ends alternate. */
export function roundEvents(options: RoundsOptions = {}): OperatorFunction<Passage | Line, RoundEvent> {
  const { quietMs = 1000, maxBytes = 4096, isBusy, scheduler = quietScheduler } = options;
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

  /** What happens if no more output comes. */
  function silence(cutter: RoundCutter): Observable<RoundEvent> {
    if (!cutter.patience) return EMPTY;
    return concat(
      pause(SHORTEST_QUIET),
      defer(() => cutter.readUnfinished()),
      defer(() => {
        const { quiet = 0, busy = 0 } = cutter.patience ?? {};
        return concat(quiet > SHORTEST_QUIET ? pause(quiet - SHORTEST_QUIET) : EMPTY, whileBusy(busy));
      }),
      defer(() => cutter.end()),
    );
  }

  return (source) =>
    defer(() => {
      check(quietMs, maxBytes);
      const cutter = new RoundCutter(maxBytes, () => scheduler.now() / quietMs);
      return source.pipe(
        endWith(undefined),
        switchMap((piece) => {
          if (piece === undefined) return [...cutter.readUnfinished(), ...cutter.end()];
          checkCleaned("rounds", piece);
          return concat(cutter.push("everyFrame" in piece ? linesOf(piece) : [piece]), silence(cutter));
        }),
      );
    });
}
