import { catchError, EMPTY, endWith, finalize, type Observable, Subject, switchMap, tap, throttleTime } from "rxjs";
import { codeOf, messageOf } from "../../streams/errors.ts";
import { quietScheduler } from "../../streams/quiet-scheduler.ts";
import type { Line } from "../../streams/shapes.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { SLOW_REGEX } from "../../streams/text/line-matcher.ts";
import { unavailableWords } from "../../wording/log.ts";
import type { LinePicker } from "./query.ts";
import { search } from "./search.ts";
import type { LogSource } from "./source.ts";

const PROGRESS_MS = 100;

interface SearchRequest {
  readonly pick: LinePicker;
  readonly from: number;
  readonly direction: 1 | -1;
  onHit(line: Line, wentAround: boolean): void;
  onError(error: unknown): void;
}

/** Why a log could not be searched, filtered or read. */
export const problemWords = (error: unknown): string =>
  oneLine(codeOf(error) === SLOW_REGEX ? messageOf(error) : unavailableWords(error), 400);

/** Runs one search at a time while `changes` is subscribed. */
export class Searcher {
  /** Emits as a search goes on, and when it is over. */
  readonly changes: Observable<unknown>;
  /** The bytes searched so far, while a search runs. */
  searched: number | undefined;
  readonly #requests = new Subject<SearchRequest | undefined>();

  constructor(source: LogSource) {
    this.changes = this.#requests.pipe(switchMap((request) => (request ? this.#run(source, request) : EMPTY)));
  }

  start(request: SearchRequest): void {
    this.#requests.next(request);
  }

  cancel(): void {
    this.#requests.next(undefined);
  }

  #run(source: LogSource, { pick, from, direction, onHit, onError }: SearchRequest): Observable<unknown> {
    this.searched = 0;
    return search(source, pick, from, direction).pipe(
      tap(({ bytes, hit }) => {
        this.searched = (this.searched ?? 0) + bytes;
        if (hit) onHit(hit, direction === 1 ? hit.start < from : hit.start >= from);
      }),
      throttleTime(PROGRESS_MS, quietScheduler),
      catchError((error) => [onError(error)]),
      finalize(() => {
        this.searched = undefined;
      }),
      endWith(0),
    );
  }
}
