import { defer, ignoreElements, merge, type Observable, of, switchMap, tap } from "rxjs";
import { isGzipped } from "../../streams/log/inflate.ts";
import type { Times } from "../../streams/log/timeline.ts";
import type { Task } from "../task/task.ts";

/**
 * Emits a task's times once, and keeps them up to date while subscribed. It looks at the log's size itself, since the
 * time file lags a look behind, and stands still while no Pi runs.
 */
export function liveTimes(task: Task): Observable<Times> {
  const { log, clock } = task;
  return defer(async () => ({ lookedAt: clock.now(), timeline: await task.output.timeline() })).pipe(
    switchMap(({ lookedAt, timeline }) => {
      function look(): void {
        const [from, to, end] = [lookedAt, clock.now(), log.written()];
        lookedAt = to;
        // The size of someone else's `.gz` file is not that of its content.
        if (end !== timeline.end && !isGzipped(log.path)) timeline.add({ from, to, end });
      }
      const times: Times = {
        of(line) {
          if (line.end > timeline.end) look();
          return timeline.of(line);
        },
        offsetAfter: (time) => timeline.offsetAfter(time),
      };
      return merge(of(times), clock.sizeTicks.pipe(tap(look), ignoreElements()));
    }),
  );
}
