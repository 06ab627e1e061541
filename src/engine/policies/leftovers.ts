import { concat, concatMap, filter, map, startWith, takeWhile } from "rxjs";
import { LIVENESS_MS, pollUntil } from "../../streams/time.ts";
import { lookForLeftovers } from "../stopping/drain.ts";
import { hasExited, hasLeftovers } from "../task/state.ts";
import { type Effect, type Policy, record } from "./policy.ts";

/** Ends a task whose shell has exited, and then finds out when the processes that it left are gone. */
export const leftovers: Policy = (task, { clock }) =>
  concat(
    task.when(hasExited).pipe(
      filter(({ phase }) => phase === "draining"),
      map((): Effect => ({ type: "drain" })),
    ),
    task.ended.pipe(
      // While the log is open, some process holds it open, so there is no need to look.
      concatMap(() => task.logClosed),
      concatMap(() => clock.every(LIVENESS_MS).pipe(startWith(0))),
      takeWhile(() => hasLeftovers(task.state)),
      pollUntil(async () => !(await lookForLeftovers(task).catch(() => true))),
      map(() => record({ type: "leftoversGone" })),
    ),
  );
