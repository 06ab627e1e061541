import {
  concatMap,
  defaultIfEmpty,
  delayWhen,
  filter,
  from,
  map,
  merge,
  mergeMap,
  type Observable,
  of,
  take,
} from "rxjs";
import { type Change, logRangeOfChange } from "../attention/changes.ts";
import type { EngineContext } from "../context.ts";
import { becomesReady, isService } from "../task/spec.ts";
import { hasEnded, type TaskState } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { watcherIdle } from "./verdict.ts";

/** A task that another must start after. */
export interface Dependency {
  /** The id or name that was given. */
  readonly name: string;
  /** It may be one that an earlier call is yet to start, and `undefined` if that call fails. */
  readonly task: Promise<Task | undefined>;
}

/** `undefined` while it cannot be told yet. */
function isMet({ spec }: Task, state: TaskState): boolean | undefined {
  const isReady = !becomesReady(spec) || state.ready !== undefined;
  if (hasEnded(state)) return isReady && state.outcome.kind === "exited" && state.outcome.code === 0;
  if (!becomesReady(spec) || state.phase !== "running") return undefined;
  if (state.outage || state.readyUnknown) return false;
  if (spec.server && isReady) return state.isPortClosed ? undefined : true;
  // A watcher is as good as its newest round.
  if (state.round?.verdict === "failed") return state.openRound ? undefined : false;
  return isReady || undefined;
}

/** A watcher that has yet to answer the model's last edit is about to restart, or to change its verdict. */
function catchesUp(task: Task, lastEdit: Change | undefined): Observable<unknown> {
  const { round } = task.state;
  const isBehind = round !== undefined && round.start < logRangeOfChange(lastEdit, task).to && !hasEnded(task.state);
  return isBehind ? merge(watcherIdle(task, lastEdit), task.ended).pipe(take(1), defaultIfEmpty(0)) : of(0);
}

/** Emits what went wrong with the first dependency to fail, or `undefined` once all are met. */
export function firstFailure(
  { host }: EngineContext,
  dependencies: readonly Dependency[],
  lastEdit: Change | undefined,
): Observable<string | undefined> {
  const failureOf = ({ name, task: found }: Dependency): Observable<string> =>
    from(found).pipe(
      delayWhen((task) => (task ? catchesUp(task, lastEdit) : of(0))),
      concatMap((task) =>
        (task?.states.pipe(map((state) => isMet(task, state))) ?? of(false)).pipe(
          filter((met) => met !== undefined),
          take(1),
          defaultIfEmpty(false),
          filter((met) => !met),
          map(() => host.explain(name, task?.facts)),
        ),
      ),
    );
  return from(dependencies).pipe(mergeMap(failureOf), take(1), defaultIfEmpty(undefined));
}

/** The names of the services among the dependencies, and of those that the jobs among them came after. */
export async function servicesBehind(dependencies: readonly Dependency[]): Promise<string[]> {
  const tasks = await Promise.all(dependencies.map(({ task }) => task));
  return tasks.flatMap((task) => (task?.name && isService(task.spec) ? task.name : (task?.state.needs ?? [])));
}
