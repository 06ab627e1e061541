import {
  concatMap,
  distinctUntilKeyChanged,
  EMPTY,
  map,
  type Observable,
  pairwise,
  startWith,
  switchMap,
  takeUntil,
} from "rxjs";
import { readable } from "../../streams/records/readable.ts";
import { bookmarksOf } from "../attention/bookmarks.ts";
import type { News } from "../attention/news.ts";
import { BUSY_CPU_SECONDS, cpuSeconds } from "../task/inspect.ts";
import type { Task } from "../task/task.ts";
import { type Policy, tell } from "./policy.ts";

const SHOWN = { maxLines: 5, maxBytes: 1024, eager: true, reach: 2 ** 20 };

type Progress = Extract<News, { kind: "progress" }>;

function periods(task: Task, seconds: number): Observable<Progress> {
  return task.clock.every(seconds * 1000).pipe(
    startWith(0),
    concatMap(async () => ({ size: task.log.written(), cpu: await cpuSeconds(task) })),
    pairwise(),
    concatMap(async ([before, now]): Promise<Progress> => {
      const page = await task.output
        .newest({ ...SHOWN, from: { offset: before.size, skip: 0 } })
        .catch(() => undefined);
      // A drop means that processes have come and gone.
      const busy = now.cpu === undefined ? undefined : Math.abs(now.cpu - (before.cpu ?? 0)) >= BUSY_CPU_SECONDS;
      return {
        kind: "progress",
        newBytes: Math.max(0, now.size - before.size),
        output: (page?.text ?? "").replace(/.+/g, (line) => readable(line)[0]),
        busy,
      };
    }),
  );
}

/** Says what the task has done in each period of its watch's `every`. */
export const progress: Policy = (task, { attention }) =>
  bookmarksOf(attention, task).pipe(
    distinctUntilKeyChanged("watch"),
    switchMap(({ watch }) => (watch?.every ? periods(task, watch.every) : EMPTY)),
    takeUntil(task.ended),
    map((news) => tell({ type: "noticed", task, news })),
  );
