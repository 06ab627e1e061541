import {
  asapScheduler,
  EMPTY,
  filter,
  from,
  groupBy,
  map,
  merge,
  mergeMap,
  type Observable,
  observeOn,
  of,
  tap,
} from "rxjs";
import type { Engine, Task } from "../engine/index.ts";
import { processWide } from "../process/process-wide.ts";
import { coalesce } from "../streams/coalesce.ts";
import type { TaskInfo } from "../streams/tasks/events.ts";
import { shapeOf } from "../wording/shape.ts";
import { announcedFacts } from "./announcements.ts";

/** What `bg:state` last said of each task. It outlives `/reload`, so that the next load says only what is new. */
const lastSaid = processWide("task-states/1", () => new WeakMap<Task, TaskInfo>());

export function infoOf(engine: Engine, task: Task): TaskInfo {
  const { facts } = task;
  const { standing, hasEnded } = facts;
  const { ports = [], round } = shapeOf(facts);
  const summary = standing.round?.summary;
  return {
    ...announcedFacts(engine, task),
    startedBy: facts.isUsers ? "user" : "model",
    ready: standing.isReady && !hasEnded,
    ports,
    portLost: standing.outage !== undefined && !hasEnded,
    restarts: facts.restarts,
    logOpen: facts.isLogOpen,
    // Nobody looks at the files for a task that has ended, and a run under way may be for a save that we have not seen.
    ...(round &&
      !hasEnded && { round: { ...round, fresh: round.fresh && !standing.isPending, ...(summary && { summary }) } }),
  };
}

/** A task of an earlier run of Pi has no news, and a private one is nobody's business. */
const isPublic = ({ reads }: Engine, task: Task): boolean => !task.spec.isPrivate && !reads.bookmark(task).isRecalled;

export async function currentStates(engine: Engine): Promise<TaskInfo[]> {
  const tasks = (): Task[] => engine.tasks.all.filter((task) => isPublic(engine, task));
  await Promise.all(tasks().map((task) => engine.changes.look(task)));
  return tasks().map((task) => infoOf(engine, task));
}

/** A task's facts whenever they differ from what was last said of it. */
export function stateChanges(engine: Engine): Observable<TaskInfo> {
  const hasNews = (task: Task): boolean => JSON.stringify(infoOf(engine, task)) !== JSON.stringify(lastSaid.get(task));
  /** Only a look at the files can vouch for a verdict. Saying that an old one may be stale needs none. */
  const checked = (task: Task): Observable<unknown> => {
    if (!hasNews(task)) return EMPTY;
    const { round } = infoOf(engine, task);
    const needsLook = round && (round.fresh || round.number !== lastSaid.get(task)?.round?.number);
    return needsLook ? from(engine.changes.look(task)) : of(0);
  };
  return merge(engine.events.pipe(map(({ task }) => task)), engine.tasks.all).pipe(
    filter((task) => isPublic(engine, task)),
    groupBy((task) => task, { duration: ({ key }) => key.ended.pipe(observeOn(asapScheduler)) }),
    mergeMap((changes) =>
      changes.pipe(
        coalesce(() => checked(changes.key)),
        filter(() => hasNews(changes.key)),
        map(() => infoOf(engine, changes.key)),
        tap((info) => lastSaid.set(changes.key, structuredClone(info))),
      ),
    ),
  );
}
