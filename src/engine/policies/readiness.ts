import {
  catchError,
  concatMap,
  distinctUntilChanged,
  EMPTY,
  filter,
  forkJoin,
  map,
  merge,
  type Observable,
  of,
  skipWhile,
  take,
  takeUntil,
  takeWhile,
} from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import type { Passage } from "../../streams/shapes.ts";
import type { EngineContext } from "../context.ts";
import { portOpens } from "../probes/port.ts";
import { outputSettles } from "../probes/settled.ts";
import { textAppears } from "../probes/text.ts";
import type { TaskEvent } from "../task/events.ts";
import { awaitedPattern, becomesReady } from "../task/spec.ts";
import { hasEnded, runOf } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Effect, type Policy, record, tell } from "./policy.ts";

const STDIN_WAIT_MS = 2000;
export const SERVER_WAIT_MS = 30_000;

/** Emits once all that the start was asked to wait for has happened, or once nobody can tell. */
export function readyEvents(context: EngineContext, task: Task, output: Observable<Passage>): Observable<TaskEvent> {
  const { spec, location } = task;
  const pattern = awaitedPattern(spec);
  const needed: Observable<object>[] = [];
  // A remote task's ports cannot be seen.
  if (spec.ready || (spec.server && !pattern && !location)) needed.push(portOpens(task, context));
  if (pattern) needed.push(textAppears(output, pattern));
  if (needed.length === 0) {
    const patienceMs = spec.server ? SERVER_WAIT_MS : STDIN_WAIT_MS;
    const settled = merge(
      outputSettles(task, { from: runOf(task.state).logOffset, echoedLines: 0, patienceMs }),
      task.clock.after(patienceMs).pipe(map(() => ({}))),
    );
    const ran = task.when(({ round, chatter }) => (round ? round.verdict !== "failed" : chatter !== undefined));
    needed.push(spec.watcher ? ran : settled.pipe(take(1), takeUntil(task.ended)));
  }
  return forkJoin(needed).pipe(
    map((signs): TaskEvent => {
      const { port, line }: { port?: number; line?: string } = Object.assign({}, ...signs);
      return { type: "ready", port, line };
    }),
    catchError((error) => of<TaskEvent>({ type: "readyUnknown", cause: messageOf(error) })),
  );
}

/** A server whose output shows a crash and then goes quiet, as under a supervisor that waits for a fix. */
function crashes(task: Task): Observable<Effect> {
  return task.states.pipe(
    takeWhile(({ ready, phase }) => !ready && phase === "running"),
    // A worker with no port shows that it is back only by going on without trouble.
    map(({ round, chatter }) => (round?.verdict === "failed" && !(chatter && !chatter.hasErrors) ? round : undefined)),
    distinctUntilChanged(),
    skipWhile((round) => !round),
    concatMap((round) => {
      if (!round) return [record({ type: "recovered" }), tell({ type: "outageEnded", task })];
      const outage = { output: round.text, lines: round.lines };
      const isOwn = round.number === 1 && !task.facts.isUsers;
      return [tell({ type: "outageBegan", task, outage, isOwn }), record({ type: "outage", outage })];
    }),
  );
}

/** Records when a service is ready. Its start, the tasks that come after it and the health policy all go by that. */
export const readiness: Policy = (task, context) =>
  task.launched.pipe(
    filter(() => becomesReady(task.spec) && !hasEnded(task.state)),
    // A foreground call has found its text already.
    filter(() => !task.state.ready || task.spec.server === true),
    concatMap(() => {
      const ready = readyEvents(context, task, task.log.follow(runOf(task.state).logOffset, task.ended)).pipe(
        concatMap((event) => [
          record(event),
          ...(event.type === "ready" && event.port ? [tell({ type: "outageEnded", task, port: event.port })] : []),
        ]),
      );
      return merge(ready, task.spec.server ? crashes(task) : EMPTY);
    }),
  );
