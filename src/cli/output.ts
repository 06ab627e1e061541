import { once } from "node:events";
import { createReadStream, statSync } from "node:fs";
import {
  dematerialize,
  filter,
  from,
  identity,
  lastValueFrom,
  map,
  materialize,
  mergeMap,
  type Observable,
  scan,
  switchMap,
  take,
  takeLast,
  tap,
} from "rxjs";
import { liveTimes, type Observer, periodSince, type Task } from "../engine/index.ts";
import { digest, type Passage, sanitize, tailFile } from "../streams/index.ts";
import { lastLines } from "../streams/log/read-back.ts";
import type { Times } from "../streams/log/timeline.ts";
import type { Chunk, Line } from "../streams/shapes.ts";
import { linesOf } from "../streams/text/lines.ts";
import { isExact, spanWords } from "../wording/time.ts";
import { findTask } from "./find.ts";

/** Where the last `count` lines before `size` start. */
async function startOfLast(log: Task["log"], count: number, size: number): Promise<number> {
  if (count === 0) return size;
  const startsIn = (passage: Passage): { start: number }[] =>
    passage.partial || passage.text === "" ? [] : linesOf(passage).map(({ start }) => ({ start }));
  const found = await lastLines((offset) => log.read(offset).pipe(mergeMap(startsIn)), size, count + 1);
  // With no line to leave out, reading from 0 also tells of what a roll has dropped.
  return found.length > count ? (found[1]?.start ?? 0) : 0;
}

type Text = Pick<Passage, "text" | "gap">;

const withEnd = (line: Line): Text => ({ ...line, text: line.unterminated ? line.text : `${line.text}\n` });

/** Where what came after `time` starts. It warns if some of that may be older. */
async function startSince(task: Task, time: number): Promise<number> {
  const { start, end, timeline, isCut } = await periodSince(task, time);
  const span = start < end ? timeline.of({ end: Math.max(start, timeline.offsetAfter(time)) + 1 }) : undefined;
  if (span && span.from < time && !isExact(span))
    console.error(`pi-bg: The first lines may be older: they came sometime from ${spanWords(span, Date.now())}.`);
  // Only a read that begins in the dropped part tells of it.
  return isCut ? 0 : start;
}

/** Puts its time, or the bounds of that, before each line. */
function withTimes(task: Task, lines: Observable<Line>): Observable<Text> {
  const dated = (line: Line, times: Times): Text => {
    const span = times.of(line);
    return { ...line, text: `${span ? spanWords(span, Date.now()) : "unknown"} ${line.text}\n` };
  };
  // The times are kept up to date for as long as the lines come.
  return liveTimes(task).pipe(
    switchMap((times) =>
      lines.pipe(
        map((line) => dated(line, times)),
        materialize(),
      ),
    ),
    dematerialize(),
  );
}

function print({ text, gap }: Text): void {
  if (gap) console.error(`pi-bg: ${gap.bytes} bytes of older output were dropped. This is line ${gap.nextLine}.`);
  process.stdout.write(text);
}

const prefixed = (text: string, prefix: string): string =>
  text.replace(/([^\n]*)\n|[^\n]+/g, (last, line = last) => `${prefix}${line}\n`);

/** Holds the log's reader back while a pager is not reading. */
const drained = (): Promise<unknown> | undefined =>
  process.stdout.writableNeedDrain ? once(process.stdout, "drain") : undefined;

export interface LogOptions {
  readonly follow?: boolean | undefined;
  readonly count?: number | undefined;
  readonly since?: number | undefined;
  readonly times?: boolean | undefined;
  /** Goes before each line. */
  readonly prefix?: string;
  /** An unfinished last line gets its newline, because more follows. */
  readonly endsLine?: boolean;
}

export async function printLog(observer: Observer, task: Task, options: LogOptions): Promise<void> {
  const { follow = false, count, since, times, prefix = "", endsLine } = options;
  const { log, facts } = task;
  const { size } = await log.extent(); // which says so if the log is gone
  const ofCount = count === undefined ? 0 : await startOfLast(log, count, size);
  const start = Math.max(ofCount, since === undefined ? 0 : await startSince(task, since));
  const limit = follow ? undefined : count; // the log may grow meanwhile
  const until = observer.follow(task, ({ isAlive }) => !isAlive).pipe(takeLast(1));
  const passages = log.chunks({ from: start, follow: follow && facts.isAlive, until, ready: drained }).pipe(
    sanitize(),
    filter(({ partial }) => !partial),
  );
  const lines = passages.pipe(mergeMap(linesOf), limit === undefined ? identity : take(limit));
  const printed: Observable<Text> = times
    ? withTimes(task, lines)
    : limit === undefined
      ? passages
      : lines.pipe(map(withEnd));
  const named = (part: Text): Text => (prefix || endsLine ? { ...part, text: prefixed(part.text, prefix) } : part);
  await lastValueFrom(printed.pipe(map(named), tap(print)), { defaultValue: undefined });
}

function chunksOf(stream: AsyncIterable<Uint8Array>): Observable<Chunk> {
  const next = (last: Chunk, bytes: Uint8Array): Chunk => ({ ...last, bytes, offset: last.offset + last.bytes.length });
  return from(stream).pipe(scan(next, { bytes: new Uint8Array(), offset: 0, reset: false }));
}

/** `undefined` if `subject` is neither `-` nor a file. A pipe, as from `<(make)`, can only be read in order. */
function inputOf(subject: string): Observable<Chunk> | undefined {
  if (subject === "-") return chunksOf(process.stdin);
  const found = statSync(subject, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) return undefined;
  return found.isFile() ? tailFile(subject, { follow: false }) : chunksOf(createReadStream(subject));
}

export async function printDigest(observer: Observer, subject: string): Promise<void> {
  const input = inputOf(subject)?.pipe(sanitize(), digest());
  const { text } = await (input
    ? lastValueFrom(input)
    : (await findTask(observer, subject, "file or task")).output.digest());
  process.stdout.write(text === "" || text.endsWith("\n") ? text : `${text}\n`);
}
