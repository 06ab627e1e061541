import { once } from "node:events";
import { createReadStream, statSync } from "node:fs";
import {
  filter,
  from,
  identity,
  lastValueFrom,
  map,
  mergeMap,
  type Observable,
  type OperatorFunction,
  pipe,
  scan,
  take,
  takeLast,
  tap,
} from "rxjs";
import type { Observer, Task } from "../engine/index.ts";
import { digest, type Passage, sanitize, tailFile } from "../streams/index.ts";
import { lastLines } from "../streams/log/read-back.ts";
import type { Chunk } from "../streams/shapes.ts";
import { linesOf } from "../streams/text/lines.ts";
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

const firstLines = (count: number): OperatorFunction<Passage, Text> =>
  pipe(
    mergeMap(linesOf),
    take(count),
    map((line) => ({ ...line, text: line.unterminated ? line.text : `${line.text}\n` })),
  );

function print({ text, gap }: Text): void {
  if (gap) console.error(`pi-bg: ${gap.bytes} bytes of older output were dropped. This is line ${gap.nextLine}.`);
  process.stdout.write(text);
}

/** Holds the log's reader back while a pager is not reading. */
const drained = (): Promise<unknown> | undefined =>
  process.stdout.writableNeedDrain ? once(process.stdout, "drain") : undefined;

export async function printLog(observer: Observer, task: Task, follow: boolean, count?: number): Promise<void> {
  const { log, facts } = task;
  const { size } = await log.extent(); // which says so if the log is gone
  const start = count === undefined ? 0 : await startOfLast(log, count, size);
  const limit = follow ? undefined : count; // the log may grow meanwhile
  const until = observer.follow(task, ({ isAlive }) => !isAlive).pipe(takeLast(1));
  const printed = log.chunks({ from: start, follow: follow && facts.isAlive, until, ready: drained }).pipe(
    sanitize(),
    filter(({ partial }) => !partial),
    limit === undefined ? identity : firstLines(limit),
    tap(print),
  );
  await lastValueFrom(printed, { defaultValue: undefined });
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
