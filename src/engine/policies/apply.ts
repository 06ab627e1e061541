import { defer, EMPTY, merge, mergeMap, type Observable, type ObservableInput, retry, takeUntil } from "rxjs";
import type { EngineContext } from "../context.ts";
import { drain } from "../stopping/drain.ts";
import { stopTask } from "../stopping/stop.ts";
import { isAlive } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import type { Effect, Policy } from "./policy.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;

function carryOut(context: EngineContext, task: Task, effect: Effect): ObservableInput<unknown> {
  if (effect.type === "stop") return stopTask(context, task, effect);
  if (effect.type === "drain") return drain(context, task);
  if (effect.type === "record") task.dispatch(effect.event);
  else context.attention.dispatch(effect.event);
  return EMPTY;
}

/** Applies policies to a task while subscribed. What fails is tried again, ever more slowly, while the task lives. */
export function applyPolicies(context: EngineContext, task: Task, policies: readonly Policy[]): Observable<unknown> {
  const retrying = <T>(where: string, work: () => ObservableInput<T>): Observable<T> =>
    defer(work).pipe(
      retry({
        delay(error, attempts) {
          context.logError(where, error);
          const pause = context.clock.after(Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (attempts - 1)));
          return pause.pipe(takeUntil(task.when((state) => !isAlive(state))));
        },
      }),
    );
  return merge(...policies.map((policy) => retrying(policy.name, () => policy(task, context)))).pipe(
    mergeMap((effect) => retrying(effect.type, () => carryOut(context, task, effect))),
  );
}
