// A task's lines with the times at which they arrived.

import { concatAll, filter, lastValueFrom, map, type Observable, reduce, scan, takeWhile } from "rxjs";
import type { DigestOptions } from "../../streams/digest/compose.ts";
import { digest } from "../../streams/digest/digest.ts";
import type { PageSize } from "../../streams/log/page.ts";
import { lastLines, readBack } from "../../streams/log/read-back.ts";
import type { Span, Timeline } from "../../streams/log/timeline.ts";
import type { Line } from "../../streams/shapes.ts";
import type { LineMatcher } from "../../streams/text/line-matcher.ts";
import { countLines, linesOf } from "../../streams/text/lines.ts";
import type { Task } from "../task/task.ts";

/** Twice the length at which a line is split. */
const LINE_REACH = 128 * 1024;
/** A digest's line starts with its number, and may have a count of skipped lines above it. */
const NUMBER = /^(\d+)(?:-\d+)?: /m;
const PIECE_END = /(?<! skipped\])\n(?=\[\d+ lines? skipped\]\n|\d+(?:-\d+)?: )/;

type TimedLine = Line & { readonly span: Span };

/** The part of a log that arrived after some time, or may have, as the log stood at one moment. */
export interface Period {
  readonly task: Task;
  readonly timeline: Timeline;
  /** The raw offsets of its first line and of its end. */
  readonly start: number;
  readonly end: number;
  /** A roll has dropped the beginning of it. */
  readonly isCut: boolean;
}

export async function periodSince(task: Task, time: number): Promise<Period> {
  const timeline = await task.output.timeline();
  const [after, { end }] = [timeline.offsetAfter(time), timeline];
  const dropped = (await task.log.gapAt(0))?.bytes ?? 0;
  if (after >= end || after <= dropped)
    return { task, timeline, start: Math.max(after, dropped), end, isCut: after < dropped };
  // A line counts from when it was finished, and may have been begun long before.
  const whole = { task, timeline, start: 0, end, isCut: false };
  const [line] = await lastLines((from) => batches(whole, from).pipe(concatAll()), after, 1, LINE_REACH);
  return { ...whole, start: line && line.end > after ? line.start : after };
}

/** The period's lines from `from`, a batch at a time. One that has been finished since is dated by what it had then. */
function batches({ task, timeline, end }: Period, from: number, pick?: LineMatcher): Observable<TimedLine[]> {
  const timed = (line: Line): TimedLine[] => {
    const span = line.start < end && timeline.of({ end: Math.min(end, line.end) });
    return span ? [{ ...line, span }] : [];
  };
  return task.log.read(from).pipe(
    takeWhile(({ start }) => start < end),
    filter(({ partial, text }) => !partial && text !== ""),
    map((passage) => (pick ?? linesOf)(passage).flatMap(timed)),
  );
}

/** How many of `lines`, from the first, fit in a page. One always does, so that reading can go on. */
export function countThatFit(lines: readonly { readonly text: string }[], { maxLines, maxBytes }: PageSize): number {
  let room = maxBytes;
  const first = lines.findIndex(({ text }, index) => {
    room -= Buffer.byteLength(text) + 1;
    return room < 0 || index >= maxLines;
  });
  return first < 0 ? lines.length : Math.max(1, first);
}

/** Its first lines: all of them, or more than a page. */
export async function firstLinesOf(period: Period, size: PageSize, pick?: LineMatcher): Promise<TimedLine[]> {
  const pages = batches(period, period.start, pick).pipe(
    scan((lines: TimedLine[], batch) => lines.concat(batch), []),
    takeWhile((lines) => countThatFit(lines, size) === lines.length, true),
  );
  return lastValueFrom(pages, { defaultValue: [] });
}

/** Its last lines: all of them, or more than a page. */
export async function lastLinesOf(period: Period, size: PageSize, pick?: LineMatcher): Promise<TimedLine[]> {
  const fitting = (lines: readonly TimedLine[]): number => countThatFit(lines.toReversed(), size);
  const add = (lines: TimedLine[], batch: TimedLine[]): TimedLine[] => {
    const all = lines.concat(batch);
    return all.slice(-fitting(all) - 2); // the first may turn out to be half a line
  };
  const readFrom = async (from: number): Promise<{ lines: TimedLine[] }> => ({
    lines: await lastValueFrom(batches(period, from, pick).pipe(reduce(add, []))),
  });
  const isEnough = (lines: readonly TimedLine[]): boolean => fitting(lines) < lines.length;
  const range = { from: period.start, to: period.end, firstSpan: 2 * size.maxBytes, reach: Number.POSITIVE_INFINITY };
  return (await readBack(readFrom, { ...range, isEnough })).lines;
}

/** Its digest, in pieces that each have a time. */
export async function digestOf(period: Period, options: DigestOptions): Promise<{ text: string; span: Span }[]> {
  const { task, timeline, start, end } = period;
  if (start >= end) return [];
  const passages = (await task.output.numberedFrom(start)).pipe(takeWhile((passage) => passage.start < end));
  const { text, lines } = await lastValueFrom(passages.pipe(digest(options)));
  const spans = new Map<number, Span | undefined>(lines.map(({ number }) => [number, undefined]));
  let next = 1;
  await passages.forEach((passage) => {
    if (passage.partial) return;
    const first = passage.gap?.nextLine ?? next;
    next = first + countLines(passage.text);
    for (const number of spans.keys()) {
      const lineEnd = number >= first && number <= next && passage.lineEnds()[number - first];
      if (lineEnd) spans.set(number, timeline.of({ end: Math.min(end, lineEnd) }));
    }
  });
  const whole = { from: timeline.of({ end: start + 1 })?.from ?? 0, to: timeline.of({ end })?.to ?? 0 };
  // The digest of a short log may have no numbers, and then has a row for each of its lines.
  const isNumbered = new RegExp(`^${lines[0]?.number}(-\\d+)?: `, "m").test(text);
  const pieces = isNumbered ? text.split(PIECE_END) : text.split("\n").filter((row) => row.trim());
  return pieces.map((piece, index) => {
    const number = isNumbered
      ? Number(NUMBER.exec(piece)?.[1])
      : pieces.length === lines.length && lines[index]?.number;
    return { text: piece, span: (number && spans.get(number)) || whole };
  });
}
