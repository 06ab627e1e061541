import { concatMap, filter, merge, type Observable, takeUntil } from "rxjs";
import { SERVER_WAIT_MS } from "../policies/readiness.ts";
import { becomesReady } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import { endsAs } from "./await-task.ts";
import { firstVerdict } from "./verdict.ts";

/** What a start can return at, which the readiness policy puts in the task's state. */
export function startEnds(task: Task): Observable<{ kind: "verdict" | "ready" | "crashed" | "started" | "late" }> {
  const { spec } = task;
  if (!becomesReady(spec)) return endsAs("started", task.launched);
  const ready = task.when(({ ready, readyUnknown }) => Boolean(ready ?? readyUnknown));
  const failed = task.when(({ round }) => round?.verdict === "failed");
  const late = task.launched.pipe(
    filter(() => Boolean(spec.server || spec.watcher)),
    concatMap(() => task.clock.after(SERVER_WAIT_MS)),
  );
  const up = spec.watcher ? merge(ready, failed).pipe(concatMap(() => firstVerdict(task))) : endsAs("ready", ready);
  const crashed = endsAs(
    "crashed",
    task.when(
      ({ outage, isBlocked, crash }) => crash !== undefined || isBlocked || (outage !== undefined && !spec.watcher),
    ),
  );
  // The text may be in the very last output, which is read as the task ends.
  return merge(up, crashed, endsAs("late", late)).pipe(takeUntil(task.ended));
}
