import { concat, concatMap, exhaustMap, filter, map, startWith, take, takeWhile } from "rxjs";
import { LIVENESS_MS } from "../../streams/time.ts";
import { lookForLeftovers } from "../stopping/drain.ts";
import { hasExited, hasLeftovers } from "../task/state.ts";
import { type Command, type Policy, record } from "./policy.ts";

/** Ends a task whose shell has exited, and then finds out when the processes that it left are gone. */
export const leftovers: Policy = (task, { clock }) =>
  concat(
    task.when(hasExited).pipe(
      filter(({ phase }) => phase === "draining"),
      map((): Command => ({ type: "drain" })),
    ),
    task.ended.pipe(
      // While the log is open, some process holds it open, so there is no need to look.
      concatMap(() => task.logClosed),
      concatMap(() => clock.every(LIVENESS_MS).pipe(startWith(0))),
      takeWhile(() => hasLeftovers(task.state)),
      exhaustMap(() => lookForLeftovers(task).catch(() => true)),
      filter((found) => !found),
      take(1),
      map(() => record({ type: "leftoversGone" })),
    ),
  );
