import {
  connect,
  debounceTime,
  defer,
  filter,
  map,
  merge,
  mergeMap,
  type OperatorFunction,
  type SchedulerLike,
} from "rxjs";
import { isTrouble } from "../digest/trouble.ts";
import { quietScheduler } from "../quiet-scheduler.ts";
import type { Line, Passage } from "../shapes.ts";
import { joinPieces } from "../text/join-pieces.ts";
import { checkCleaned, linesOf } from "../text/lines.ts";
import { splitPrefix } from "../text/prefix.ts";
import { LONGEST_TIMER_MS } from "../timer-limit.ts";
import { type Entry, entryOf } from "./entry.ts";
import { Grouper } from "./grouper.ts";

/** A longer line is several records. */
const MAX_LINE_BYTES = 2 ** 20;

/** One line of a log, with the stack or the indented details below it. Its first line gives the optional fields. */
export interface LogRecord extends Entry {
  /** Its lines as they were printed, with no newline at the end. */
  readonly text: string;
  /** Raw byte offset of its first byte. */
  readonly start: number;
  /** Raw byte offset just past its last line. */
  readonly end: number;
  /** It reports an error or a failure. Where a line has a level, that decides. */
  readonly isTrouble: boolean;
}

export interface RecordsOptions {
  /** How long the newest record waits for more of its lines. Default: 100. */
  readonly quietMs?: number;
  /** The default's timers do not keep Node alive. */
  readonly scheduler?: SchedulerLike;
}

function recordOf(lines: readonly Line[]): LogRecord {
  const [first, last] = [lines[0] as Line, lines.at(-1) as Line];
  return {
    text: lines.map(({ text }) => text).join("\n"),
    start: first.start,
    end: last.end,
    isTrouble: lines.some(({ text }) => isTrouble(text)),
    ...entryOf(splitPrefix(first.text)),
  };
}

/**
 * Turns the output of `sanitize()` or `lines()` into records. A stack trace or a traceback is one record, and JSON and
 * logfmt lines are parsed. A record comes when the next one begins, or once the log has been quiet for `quietMs`.
 *
 * @example
 * tailFile("api.log").pipe(sanitize(), records()).subscribe(({ isTrouble, text }) => isTrouble && console.log(text));
 */
export function records(options: RecordsOptions = {}): OperatorFunction<Passage | Line, LogRecord> {
  const { quietMs = 100, scheduler = quietScheduler } = options;
  return (source) =>
    defer(() => {
      if (!(quietMs >= 0)) throw new RangeError(`"quietMs" must be 0 or more, not ${quietMs}`);
      const grouper = new Grouper<Line>();
      return source.pipe(
        filter(({ partial }) => !partial),
        mergeMap((piece) => {
          checkCleaned("records", piece);
          return "everyFrame" in piece ? linesOf(piece) : [piece];
        }),
        joinPieces(MAX_LINE_BYTES),
        connect((lines) =>
          merge(
            lines.pipe(mergeMap((line) => grouper.push(line))),
            lines.pipe(
              debounceTime(Math.min(quietMs, LONGEST_TIMER_MS), scheduler),
              mergeMap(() => grouper.flush()),
            ),
          ),
        ),
        map(recordOf),
      );
    });
}
