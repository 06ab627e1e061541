import { concatMap, defer, EMPTY, filter, map, type Observable, pairwise, startWith, take } from "rxjs";
import { bursts } from "../text/bursts.ts";
import { every } from "../time.ts";
import { combineMatches, matcherFor, matchLines } from "./matches.ts";
import type { Matches, News } from "./outbox.ts";
import { readNewest } from "./reading.ts";
import type { Watch } from "./spec.ts";
import type { Task } from "./task.ts";

const REPEAT_SPACING_MS = 10_000;
const PROGRESS_SIZE = { maxLines: 5, maxBytes: 1024 };
const BUSY_CPU_SECONDS = 0.05;

/** Each burst of a watch's matches, until no writer is left. */
export function matchBursts(task: Task, watch: Watch): Observable<Matches> {
  return defer(() => {
    const { watchFrom = 0, watchSpent } = task.bookmark;
    const matcher = matcherFor(watch);
    if (!matcher || watchSpent) return EMPTY;
    // A last burst that came before the end's report could cost a turn of its own.
    const isOver = task.ended.pipe(concatMap(() => task.released));
    const gathered = task.log.follow(watchFrom, isOver).pipe(
      matchLines(matcher, watch.text),
      bursts(combineMatches, { spacingMs: REPEAT_SPACING_MS }),
      filter(({ count }) => count > 0),
    );
    return watch.repeat ? gathered : gathered.pipe(take(1));
  });
}

/** `undefined` for a remote task, whose processes cannot be seen. */
async function cpuSeconds(task: Task): Promise<number | undefined> {
  return (await task.execution.activity())?.cpuSeconds;
}

/** What the task has done in each period of `seconds`. */
export function progressReports(task: Task, seconds: number): Observable<News> {
  return every(seconds * 1000).pipe(
    startWith(0),
    concatMap(async () => ({ size: task.log.written(), cpu: await cpuSeconds(task) })),
    pairwise(),
    concatMap(async ([before, now]) => {
      const from = { offset: before.size, skip: 0 };
      const page = readNewest(task, { ...PROGRESS_SIZE, from, eager: true, reach: 2 ** 20 });
      return { before, now, output: await page.then(({ text }) => text).catch(() => "") };
    }),
    map(({ before, now, output }) => ({
      kind: "progress",
      newBytes: Math.max(0, now.size - before.size),
      output,
      // A drop means that processes have come and gone.
      ...(now.cpu !== undefined && { busy: Math.abs(now.cpu - (before.cpu ?? 0)) >= BUSY_CPU_SECONDS }),
    })),
  );
}
