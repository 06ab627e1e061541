import {
  combineLatest,
  concat,
  concatMap,
  defer,
  EMPTY,
  filter,
  first,
  firstValueFrom,
  from,
  map,
  type Observable,
  of,
  race,
  repeat,
  startWith,
  take,
  takeWhile,
  tap,
} from "rxjs";
import type { EngineContext } from "../context.ts";
import { checkServer } from "../probes/port.ts";
import type { Met, NotReady } from "../task/events.ts";
import { owesLook } from "../task/freshness.ts";
import { isService, mayReload } from "../task/spec.ts";
import { gateOf } from "../task/standing.ts";
import { hasEnded } from "../task/state.ts";
import type { Dependency, Task } from "../task/task.ts";

/** A command that the model wrote before this one gets this long to make its changes. They run side by side after that. */
const EARLIER_COMMAND_MS = 3000;

/** A server that seems ready, and yet does not answer, is asked this many more times. */
const RECHECKS = 4;
const RECHECK_MS = 500;

interface Gate {
  readonly name: string;
  readonly task: Task | undefined;
  readonly is: ReturnType<typeof gateOf>;
}

/** How a dependency stands, now and at each change, through its restarts. */
function gates(context: EngineContext, name: string, task: Task | undefined): Observable<Gate> {
  if (!task) return of({ name, task, is: "shut" });
  const own = task.states.pipe(
    // Each action of the model's calls for a look, and nobody else may make one.
    tap(({ freshness }) => void (owesLook(freshness) && context.changes.look(task))),
    takeWhile(() => !task.successor),
    map((state): Gate => ({ name, task, is: gateOf(task.spec, state) })),
  );
  const next = defer(() =>
    task.successor
      ? from(task.successor).pipe(
          concatMap((successor) => gates(context, name, successor ?? task)),
          startWith<Gate>({ name, task, is: "restart" }),
        )
      : EMPTY,
  );
  return concat(own, next);
}

/** The dependency that keeps the task from running. A foreground command among the others may yet mend a red watcher. */
function refusalAmong(gates: readonly Gate[]): Gate | undefined {
  const isMending = gates.some(({ task, is }) => (is === "start" || is === "end") && !task?.isListed);
  return gates.find(
    ({ task, is }) => is === "shut" && !(isMending && task?.facts.standing.reloads && !hasEnded(task.state)),
  );
}

/** What has gone wrong with a dependency that seemed met, after a look at its files and its port. */
async function recheck({ changes }: EngineContext, { task }: Gate): Promise<NotReady | undefined> {
  if (!task) return undefined;
  await changes.look(task);
  return task.spec.server ? checkServer(task) : undefined;
}

/**
 * Emits once every dependency is met at the same moment, with how they stood, or with what went wrong with the first
 * to fail. Until then `waiter`'s state says what it waits for.
 */
export function dependenciesDecided(
  context: EngineContext,
  waiter: Task,
  dependencies: readonly Dependency[],
): Observable<Met | { failure: string }> {
  const { host, changes, clock } = context;
  const failure = ({ name, task }: Gate, notReady?: NotReady) => ({
    failure: host.explain(name, task?.facts, notReady),
  });
  const all = combineLatest(
    dependencies.map(({ name, task }) =>
      from(task).pipe(
        concatMap((found) => gates(context, name, found)),
        startWith<Gate>({ name, task: undefined, is: "start" }),
      ),
    ),
  );
  const report = (found: readonly Gate[]): void => {
    const unmet = found.flatMap(({ name, is }) => (is === "open" || is === "shut" ? [] : { name, toDo: is }));
    if (JSON.stringify(unmet) !== JSON.stringify(waiter.state.waitsFor))
      waiter.dispatch({ type: "dependenciesUnmet", unmet });
  };

  async function decide(found: readonly Gate[], attempt: number) {
    if (found.some(({ task }) => task && mayReload(task.spec))) {
      const earlier = changes.done(({ spec, beganAt }) => !spec?.after?.length && beganAt <= waiter.state.startedAt);
      await firstValueFrom(race(earlier, clock.at(waiter.state.startedAt + EARLIER_COMMAND_MS)));
    }
    const faults = await Promise.all(found.map((gate) => recheck(context, gate)));
    const now = found.map((gate) => ({
      ...gate,
      is: gate.task?.successor ? "restart" : gate.task ? gateOf(gate.task.spec, gate.task.state) : gate.is,
    }));
    const shut = refusalAmong(now as Gate[]);
    if (shut) return failure(shut);
    // A port that has just closed may be a restart's, and the health policy is about to say.
    const faulty = faults.findIndex((fault, index) => fault && now[index]?.is === "open");
    if (faulty >= 0) return attempt >= RECHECKS ? failure(found[faulty] as Gate, faults[faulty]) : undefined;
    const needs = found.flatMap(({ task }) =>
      task?.name && isService(task.spec) ? task.name : (task?.state.needs ?? []),
    );
    const doubts = found.flatMap(({ name, task }) => {
      const doubt = task?.facts.standing.doubt;
      return doubt ? { ...doubt, name } : [];
    });
    return now.every(({ is }) => is === "open") && { needs, doubts };
  }

  let faultsInARow = 0;
  return all.pipe(
    tap(report),
    first((found) => refusalAmong(found) !== undefined || found.every(({ is }) => is === "open")),
    concatMap((found) => decide(found, faultsInARow)),
    tap((decision) => {
      faultsInARow = decision === undefined ? faultsInARow + 1 : 0;
    }),
    repeat({ delay: () => (faultsInARow > 0 ? clock.after(RECHECK_MS) : of(0)) }),
    filter((decision) => decision !== undefined && decision !== false),
    take(1),
  );
}
