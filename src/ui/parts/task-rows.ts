// The widget and the list give a name one row, however often it has been started.
import { type Engine, isInteractive, type Task } from "../../engine/index.ts";

export interface Row {
  /** The newest run. */
  readonly task: Task;
  /** The runs before it, newest first. */
  readonly earlier: readonly Task[];
  /** The run that gave the row its place. */
  readonly first: Task;
  /** It runs, waits to, or is being restarted. */
  readonly isUp: boolean;
  /** It is a service, and has ended in failure since this session was opened. */
  readonly hasCrashed: boolean;
}

/** A service with no name goes by its command. */
const keyOf = ({ id, name, spec, facts }: Task): string =>
  name?.toLowerCase() ?? (facts.isService ? `${spec.cwd}\0${spec.command}` : id);

/** In the order in which they first started. A run that is still alive is never put behind another. */
export function rowsOf({ tasks, reads }: Engine): Row[] {
  const rows: Task[][] = [];
  const byKey = new Map<string, Task[]>();
  for (const task of tasks.forUser) {
    const runs = byKey.get(keyOf(task));
    if (runs && !runs[0]?.facts.isAlive) runs.unshift(task);
    else byKey.set(keyOf(task), rows[rows.push([task]) - 1] as Task[]);
  }
  return rows.map((runs) => {
    const [task, ...earlier] = runs as [Task, ...Task[]];
    const { hasEnded, hasFailed, isService, spec } = task.facts;
    const hasCrashed = hasFailed && isService && !isInteractive(spec) && !reads.bookmark(task).isRecalled;
    return {
      task,
      earlier,
      first: earlier.at(-1) ?? task,
      isUp: !hasEnded || task.successor !== undefined,
      hasCrashed,
    };
  });
}
