import { exhaustMap, filter, type Observable, takeUntil } from "rxjs";
import { findPorts } from "../inspect.ts";
import type { Task } from "../task.ts";
import { sign } from "./await-task.ts";

const PORT_CHECK_MS = 150;

/** A process of the task listens on a TCP port. */
export const portOpens = (task: Task): Observable<{ kind: "listening" }> =>
  sign(
    "listening",
    task.clock.every(PORT_CHECK_MS).pipe(
      exhaustMap(() => findPorts(task).catch(() => [])),
      filter(({ length }) => length > 0),
      takeUntil(task.ended),
    ),
  );
