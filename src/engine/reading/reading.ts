import { lastValueFrom, type Observable, reduce, takeWhile } from "rxjs";
import { type Digest, type DigestOptions, digest } from "../../streams/digest/digest.ts";
import { findLine } from "../../streams/log/find-line.ts";
import { type LastPage, lastPage } from "../../streams/log/last-page.ts";
import { type Cursor, firstPage, type Page, type PageSize } from "../../streams/log/page.ts";
import type { Passage } from "../../streams/shapes.ts";
import type { LineMatcher } from "../../streams/text/line-matcher.ts";
import { countLines, PROMPT_MS } from "../../streams/text/lines.ts";
import { LOG_START } from "../attention/bookmarks.ts";
import { hasEnded } from "../task/state.ts";
import type { Task } from "../task/task.ts";

const MARKER_REACH = 256;

export interface ReadOptions extends PageSize {
  readonly from: Cursor;
  readonly filter?: LineMatcher | undefined;
  /** Show an unfinished last line however young it is. */
  readonly eager?: boolean;
}

/** While anything can write, the end of the file is not the end of its last line. */
const reader =
  (task: Task) =>
  (from: number): Observable<Passage> =>
    task.log.read(from, { flush: !task.state.isLogOpen });

async function sizeForReading(task: Task, eager = false): Promise<{ size: number; showUnfinished: boolean }> {
  const isFinal = hasEnded(task.state);
  const { size, modifiedAt } = await task.log.extent();
  return { size, showUnfinished: eager || isFinal || task.clock.now() - modifiedAt >= PROMPT_MS };
}

/** The oldest output from a position, and how many raw bytes lie beyond it. */
export async function readOldest(task: Task, options: ReadOptions): Promise<Page & { remaining: number }> {
  const { size, showUnfinished } = await sizeForReading(task, options.eager);
  const page = await lastValueFrom(reader(task)(options.from.offset).pipe(firstPage({ ...options, showUnfinished })));
  if (!page.more) return { ...page, remaining: 0 };
  // The closing marker is not output.
  const from = Math.max(page.next.offset, size - MARKER_REACH);
  const ending = task.log.chunks({ from, follow: false }).pipe(reduce((sum, { bytes }) => sum + bytes.length, 0));
  return { ...page, remaining: Math.max(1, from + (await lastValueFrom(ending)) - page.next.offset - page.next.skip) };
}

/** The newest output after a position. */
export async function readNewest(task: Task, options: ReadOptions & { reach?: number }): Promise<LastPage> {
  const { size, showUnfinished } = await sizeForReading(task, options.eager);
  const from = options.from.offset > size ? LOG_START : options.from; // someone truncated the log
  const gap = await task.log.gapAt(from.offset);
  const kept = gap ? { offset: from.offset + gap.bytes, skip: 0 } : from;
  return { ...(await lastPage(reader(task), { ...options, from: kept, size, showUnfinished })), gap };
}

/** The last lines of the whole log, at a bounded cost. */
export const readTail = (task: Task, size: PageSize, reach = 4 * 2 ** 20): Promise<LastPage> =>
  readNewest(task, { ...size, from: LOG_START, eager: true, reach });

export const offsetOfLine = (task: Task, number: number): Promise<number | undefined> =>
  lastValueFrom(reader(task)(0).pipe(findLine(number)));

export const digestOf = (task: Task, options: DigestOptions): Observable<Digest> =>
  task.log.read(0).pipe(digest(options));

/** How many lines end between two raw offsets. */
export function linesBetween(task: Task, start: number, end: number): Promise<number> {
  const endingBefore = (passage: Passage): number =>
    Math.min(countLines(passage.text), passage.lineEnds().filter((lineEnd) => lineEnd <= end).length);
  return lastValueFrom(
    reader(task)(start).pipe(
      takeWhile((passage) => passage.start < end),
      reduce((count, passage) => count + endingBefore(passage), 0),
    ),
  );
}

/** How many lines the log has, an unfinished last one included. */
export function countLogLines(task: Task): Promise<number> {
  const linesIn = ({ text }: Passage): number => countLines(text) + (text === "" || text.endsWith("\n") ? 0 : 1);
  return lastValueFrom(
    task.log
      .read(0)
      .pipe(
        reduce(
          (count, passage) =>
            (passage.gap ? passage.gap.nextLine - 1 : count) + (passage.partial ? 0 : linesIn(passage)),
          0,
        ),
      ),
  );
}
