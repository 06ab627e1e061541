import { catchError, concatMap, EMPTY, filter, forkJoin, map, merge, type Observable, of, take, takeUntil } from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { type Round, rounds } from "../../streams/rounds/rounds.ts";
import type { Passage } from "../../streams/shapes.ts";
import { portOpens } from "../probes/port.ts";
import { outputSettles } from "../probes/settled.ts";
import { textAppears } from "../probes/text.ts";
import type { TaskEvent } from "../task/events.ts";
import { isBusy } from "../task/inspect.ts";
import { awaitedPattern, becomesReady, resultSize } from "../task/spec.ts";
import { hasEnded } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Effect, type Policy, record, tell } from "./policy.ts";

const STDIN_WAIT_MS = 2000;
export const SERVER_WAIT_MS = 30_000;

/** Emits once all that the start was asked to wait for has happened, or once nobody can tell. */
export function readyEvents(task: Task, output: Observable<Passage>): Observable<TaskEvent> {
  const { spec, location } = task;
  const pattern = awaitedPattern(spec);
  const needed: Observable<object>[] = [];
  // A remote task's ports cannot be seen.
  if (spec.ready || (spec.server && !pattern && !location)) needed.push(portOpens(task));
  if (pattern) needed.push(textAppears(output, pattern));
  if (needed.length === 0) {
    const patienceMs = spec.server ? SERVER_WAIT_MS : STDIN_WAIT_MS;
    const settled = merge(
      outputSettles(task, { from: 0, echoedLines: 0, patienceMs }),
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
function crashes(task: Task, maxBytes: number): Observable<Effect> {
  const own = task.log
    .follow(0, task.ended)
    .pipe(rounds({ maxBytes, isBusy: () => isBusy(task), scheduler: task.clock.scheduler }));
  const newest: Observable<Round | undefined> = task.spec.watcher ? task.states.pipe(map(({ round }) => round)) : own;
  return newest.pipe(
    catchError(() => EMPTY),
    filter((round) => round?.verdict === "failed"),
    take(1),
    takeUntil(task.when((state) => state.ready !== undefined || state.phase !== "running")),
    map((round) => ({ output: round?.text ?? "", lines: round?.lines ?? [] })),
    concatMap((outage) =>
      of(
        tell({ type: "outageBegan", task, outage, isOwn: task.state.listing?.startedBy === "model" }),
        record({ type: "outage", outage }),
      ),
    ),
  );
}

/** Records when a service is ready. Its start, the tasks that come after it and the health policy all go by that. */
export const readiness: Policy = (task, { settings }) =>
  task.launched.pipe(
    filter(() => becomesReady(task.spec) && !hasEnded(task.state)),
    // A foreground call has found its text already.
    filter(() => !task.state.ready || task.spec.server === true),
    concatMap(() => {
      const ready = readyEvents(task, task.log.follow(0, task.ended)).pipe(
        concatMap((event) => [
          record(event),
          ...(event.type === "ready" && event.port ? [tell({ type: "outageEnded", task, port: event.port })] : []),
        ]),
      );
      return merge(ready, task.spec.server ? crashes(task, resultSize(settings).noticeBytes) : EMPTY);
    }),
  );
