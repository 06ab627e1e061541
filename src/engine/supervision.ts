import { concatMap, EMPTY, filter, ignoreElements, map, merge, type Observable, of, take, takeUntil, tap } from "rxjs";
import { type Bookmark, bookmarksOf } from "./attention/bookmarks.ts";
import type { EngineContext, EngineEvent } from "./context.ts";
import { applyPolicies } from "./policies/apply.ts";
import { arrivals } from "./policies/arrivals.ts";
import { blocked } from "./policies/blocked.ts";
import { deadline } from "./policies/deadline.ts";
import { endNotice } from "./policies/end-notice.ts";
import { looks, rest } from "./policies/freshness.ts";
import { health } from "./policies/health.ts";
import { idling, idlingNotice } from "./policies/idling.ts";
import { leftovers } from "./policies/leftovers.ts";
import { logLimit } from "./policies/log-limit.ts";
import { memoryLimit } from "./policies/memory-limit.ts";
import { progress } from "./policies/progress.ts";
import { prompt } from "./policies/prompt.ts";
import { readiness } from "./policies/readiness.ts";
import { rounds } from "./policies/rounds.ts";
import { eachRun, recoveries } from "./policies/runs.ts";
import { truncation } from "./policies/truncation.ts";
import { verdicts } from "./policies/verdicts.ts";
import { watch } from "./policies/watch.ts";
import { saveBookmarks } from "./store/following.ts";
import type { LogFolder } from "./store/log-folder.ts";
import { isOver } from "./task/state.ts";
import type { Task } from "./task/task.ts";

/** For every command, from its launch until nothing of it is left. */
const PROCESS_POLICIES = [deadline, logLimit, memoryLimit, leftovers, idling, arrivals];
/** For a listed task, until the session forgets it. */
const NOTICE_POLICIES = [
  ...[readiness, blocked, health, verdicts, rounds].map(eachRun),
  recoveries,
  looks,
  rest,
  watch,
  progress,
  eachRun(prompt),
  truncation,
  idlingNotice,
  endNotice,
];

/** The model's request leaves just after a notice has arrived, and must not wait behind the gzip of its log. */
const REQUEST_FIRST_MS = 50;

/** Looks after a command's processes while subscribed. Completes, and lets go of them, once nothing is left. */
export function superviseProcesses(context: EngineContext, task: Task): Observable<unknown> {
  const reports = task.launched.pipe(
    concatMap(({ events }) => events),
    tap((event) => task.dispatch({ ...event, at: (event.type === "exit" && event.at) || context.clock.now() })),
  );
  const release = (): void => {
    task.execution?.dispose();
    task.log.close();
  };
  return merge(reports, applyPolicies(context, task, PROCESS_POLICIES)).pipe(
    takeUntil(task.when(isOver)),
    tap({ complete: release }),
  );
}

export const toldOfEnd = ({ attention }: EngineContext, task: Task): Observable<unknown> =>
  bookmarksOf(attention, task).pipe(
    filter(({ toldAt }) => toldAt !== undefined),
    take(1),
  );

function eventsOf(task: Task): Observable<EngineEvent> {
  return merge(
    of({ type: "started", task } as const),
    task.states.pipe(map(() => ({ type: "changed", task }) as const)),
    task.matches.pipe(map((matches) => ({ type: "matched", task, matches }) as const)),
    task.ends.pipe(map(() => ({ type: "ended", task }) as const)),
  );
}

/** Keeps the model informed of a listed task while subscribed, and emits what happens to it. */
export function superviseListed(
  context: EngineContext,
  folder: LogFolder,
  task: Task,
  bookmark: Bookmark,
): Observable<EngineEvent> {
  const saving = task.launched.pipe(
    concatMap(() => (task.poolId ? saveBookmarks(context, folder.path, task, bookmark.atResume !== undefined) : EMPTY)),
  );
  const archiving = toldOfEnd(context, task).pipe(
    concatMap(() => task.logClosed),
    filter(() => !task.log.pinned),
    tap(() => folder.archive(task.log, REQUEST_FIRST_MS)),
  );
  const effects = merge(saving, applyPolicies(context, task, NOTICE_POLICIES), archiving);
  return merge(eventsOf(task), effects.pipe(ignoreElements()));
}
