import { lastValueFrom, map, type Observable, reduce, takeWhile } from "rxjs";
import type { DigestOptions } from "../../streams/digest/compose.ts";
import type { Digest } from "../../streams/digest/digest.ts";
import { briefDigest, digest, errorsBeyond } from "../../streams/digest/digest.ts";
import { foldText } from "../../streams/digest/fold.ts";
import { findLine } from "../../streams/log/find-line.ts";
import { type LastPage, lastPage } from "../../streams/log/last-page.ts";
import { type Cursor, firstPage, type Page, type PageSize } from "../../streams/log/page.ts";
import { Timeline } from "../../streams/log/timeline.ts";
import type { Passage } from "../../streams/shapes.ts";
import { lastBytes } from "../../streams/text/clip.ts";
import type { LineMatcher } from "../../streams/text/line-matcher.ts";
import { countLines, PROMPT_MS } from "../../streams/text/lines.ts";
import type { Clock } from "../clock.ts";
import type { TaskLog } from "../store/task-log.ts";
import { hasEnded, type TaskState } from "../task/state.ts";

const MARKER_REACH = 256;
const REACH = 4 * 2 ** 20;
/** How far back repeats of the last lines are counted. */
const FOLDED = { maxLines: 500, maxBytes: 64 * 1024 };
/** How much of the end of a log is searched for errors, where nothing says that it has any. */
const ERROR_REACH = 8 * 2 ** 20;

interface ReadOptions extends PageSize {
  readonly from: Cursor;
  readonly filter?: LineMatcher | undefined;
  /** Show an unfinished last line however young it is. */
  readonly eager?: boolean;
}

interface Writer {
  readonly log: TaskLog;
  readonly state: TaskState;
  readonly clock: Clock;
}

export const LOG_START: Cursor = { offset: 0, skip: 0 };

/** A task's output in pages. Reading it moves nobody's position. */
export class TaskOutput {
  readonly #task: Writer;

  constructor(task: Writer) {
    this.#task = task;
  }

  /** The oldest output from a position, and how many raw bytes lie beyond it. */
  async oldest(options: ReadOptions): Promise<Page & { remaining: number }> {
    const { size, showUnfinished } = await this.#extent(options.eager);
    const page = await lastValueFrom(this.#read(options.from.offset).pipe(firstPage({ ...options, showUnfinished })));
    if (!page.more) return { ...page, remaining: 0 };
    // The closing marker is not output.
    const from = Math.max(page.next.offset, size - MARKER_REACH);
    const ending = this.#task.log
      .chunks({ from, follow: false })
      .pipe(reduce((sum, { bytes }) => sum + bytes.length, 0));
    return {
      ...page,
      remaining: Math.max(1, from + (await lastValueFrom(ending)) - page.next.offset - page.next.skip),
    };
  }

  /** The newest output after a position. */
  async newest(options: ReadOptions & { reach?: number }): Promise<LastPage> {
    const { size, showUnfinished } = await this.#extent(options.eager);
    const from = options.from.offset > size ? LOG_START : options.from; // someone truncated the log
    const gap = await this.#task.log.gapAt(from.offset);
    const kept = gap ? { offset: from.offset + gap.bytes, skip: 0 } : from;
    return { ...(await lastPage(this.#read, { ...options, from: kept, size, showUnfinished })), gap };
  }

  /** The last lines of the whole log, at a bounded cost. */
  tail(size: PageSize, reach = REACH): Promise<LastPage> {
    return this.newest({ ...size, from: LOG_START, eager: true, reach });
  }

  digest(options?: DigestOptions, from = 0): Promise<Digest> {
    return lastValueFrom(this.#task.log.read(from).pipe(digest(options)));
  }

  /** A digest at the size for a notice: only the failures and the totals, where those explain the log. */
  async brief(options?: DigestOptions, from = 0): Promise<Digest> {
    return lastValueFrom((await this.numberedFrom(from)).pipe(briefDigest(options)));
  }

  /** The log from the start of a line, so that the lines keep their numbers in the whole log. */
  async numberedFrom(from: number): Promise<Observable<Passage>> {
    const gap = from > 0 ? { bytes: from, nextLine: await this.lineAt(from) } : undefined;
    return this.#task.log
      .read(from)
      .pipe(map((passage, index) => (index === 0 && gap ? { gap, ...passage } : passage)));
  }

  /** The number, from 1, of the line that holds a raw offset. */
  async lineAt(offset: number): Promise<number> {
    return ((await this.#task.log.gapAt(0))?.nextLine ?? 1) + (await this.linesBetween(0, offset));
  }

  /** The last lines without their noise and repeats. `isWhole`: nothing came between `from` and them. */
  async foldedTail({ maxLines, maxBytes }: PageSize, from = 0): Promise<{ text: string; isWhole: boolean }> {
    const tail = (size: PageSize): Promise<LastPage> =>
      this.newest({ ...size, from: { offset: from, skip: 0 }, eager: true, reach: REACH });
    const page = await tail({ ...FOLDED, maxLines: Math.max(maxLines, FOLDED.maxLines) });
    const folded = foldText(page.text);
    if (folded === page.text) {
      const { text, skipped, gap } = await tail({ maxLines, maxBytes });
      return { text, isWhole: skipped === 0 && !gap };
    }
    const text = lastBytes(maxLines > 0 ? folded.split(/^/m).slice(-maxLines).join("") : "", maxBytes);
    return { text, isWhole: text === folded && page.skipped === 0 && !page.gap };
  }

  /** The errors that `shown` lacks, at a bounded cost. */
  async errorsBeyond(shown: string, maxBytes: number, earliest = 0): Promise<string> {
    const { log } = this.#task;
    const from = Math.max(earliest, (await log.extent()).size - ERROR_REACH);
    return lastValueFrom(log.read(from).pipe(errorsBeyond(shown, maxBytes)));
  }

  /** When the output that is there now arrived. Where no Pi was looking, the task's start and the last write bound it. */
  async timeline(): Promise<Timeline> {
    const { log, state } = this.#task;
    const noted = log.times.marks();
    const { size, modifiedAt } = await log.extent();
    // Marks beyond the end are those of output that has been cut off.
    const marks = noted.some((mark) => mark[1] > size) ? [] : noted;
    // Nothing says when someone else's file was begun.
    const startedAt = state.listing?.stored?.isFile
      ? Number.NEGATIVE_INFINITY
      : Math.min(state.startedAt, marks[0]?.[0] ?? modifiedAt);
    return Timeline.of([[startedAt, 0], ...marks, [Math.ceil(modifiedAt), size]]);
  }

  offsetOfLine(number: number): Promise<number | undefined> {
    return lastValueFrom(this.#read(0).pipe(findLine(number)));
  }

  /** How many lines end between two raw offsets. */
  linesBetween(start: number, end: number): Promise<number> {
    const endingBefore = (passage: Passage): number =>
      Math.min(countLines(passage.text), passage.lineEnds().filter((lineEnd) => lineEnd <= end).length);
    const passages = this.#read(start).pipe(takeWhile((passage) => passage.start < end));
    return lastValueFrom(passages.pipe(reduce((count, passage) => count + endingBefore(passage), 0)));
  }

  /** How many lines the log has, an unfinished last one included. */
  lineCount(): Promise<number> {
    const add = (count: number, { text, gap, partial }: Passage): number =>
      (gap ? gap.nextLine - 1 : count) + (partial ? 0 : countLines(text) + (/(^|\n)$/.test(text.slice(-1)) ? 0 : 1));
    return lastValueFrom(this.#task.log.read(0).pipe(reduce(add, 0)));
  }

  /** While anything can write, the end of the file is not the end of its last line. */
  readonly #read = (from: number): Observable<Passage> =>
    this.#task.log.read(from, { flush: !this.#task.state.isLogOpen });

  async #extent(eager = false): Promise<{ size: number; showUnfinished: boolean }> {
    const { log, state, clock } = this.#task;
    const { size, modifiedAt } = await log.extent();
    return { size, showUnfinished: eager || hasEnded(state) || clock.now() - modifiedAt >= PROMPT_MS };
  }
}
