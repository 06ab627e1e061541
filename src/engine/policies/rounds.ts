import {
  catchError,
  concatMap,
  connect,
  distinctUntilChanged,
  EMPTY,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  tap,
  throttleTime,
} from "rxjs";
import type { Listener } from "../../process/execution.ts";
import { coalesce } from "../../streams/coalesce.ts";
import { roundEvents } from "../../streams/rounds/events.ts";
import { stepProbe } from "../probes/step.ts";
import { pageProbe, unansweredChanges } from "../probes/vite/probe.ts";
import { isSource } from "../task/freshness.ts";
import { findListeners, isBusy } from "../task/inspect.ts";
import { mayReload, resultSize } from "../task/spec.ts";
import { runOf } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, record } from "./policy.ts";

/** A detached task that has run this long when it is listed was started by another Pi, or before a resume. */
const ADOPTED_MS = 1000;
/** While requests keep failing, the files are looked at this often. */
const LOOK_MS = 1000;

/** Whether a server's port is open. A socket that was replaced between two questions reads as closed, once. */
function portWatch(task: Task): { isOpen(): Promise<boolean>; remember(): Promise<void> } {
  let known: Listener[] = [];
  async function remember(): Promise<void> {
    known = await findListeners(task).catch(() => []);
  }
  async function isOpen(): Promise<boolean> {
    const stillOpen = await Promise.all(known.map((listener) => listener.isOpen()));
    if (stillOpen.length === 0 || stillOpen.includes(false)) await remember();
    if (stillOpen.includes(false)) return false;
    return known.length > 0 || (task.state.ready?.port !== undefined && !task.state.isPortClosed);
  }
  return { isOpen, remember };
}

/** When code last changed, each time that a look finds out. */
const editsOf = (task: Task): Observable<number> =>
  task.states.pipe(
    map(({ freshness }) => freshness.changes.findLast(({ path = "" }) => isSource(path))?.to),
    filter((at) => at !== undefined),
    distinctUntilChanged(),
  );

/** Cuts the log of a watcher or a server into rounds, and records each in its state. */
export const rounds: Policy = (task, { changes, clock, settings }) =>
  task.launched.pipe(
    filter(() => mayReload(task.spec)),
    concatMap(() => {
      // A task that was kept from another session has had these rounds. What an adopted one printed earlier is history.
      const { round, chatter, startedAt } = task.state;
      const known = (chatter ?? round)?.end ?? 0;
      const from =
        task.poolId && clock.now() - startedAt > ADOPTED_MS ? task.log.written() : runOf(task.state).logOffset;
      const port = task.spec.server ? portWatch(task) : undefined;
      return task.log.follow(from, task.ended).pipe(
        catchError(() => EMPTY),
        roundEvents({
          maxBytes: resultSize(settings).noticeBytes,
          isBusy: () => isBusy(task),
          isStepRunning: task.spec.server ? undefined : stepProbe(task),
          isListening: port?.isOpen,
          loadPage: pageProbe(task),
          changes: unansweredChanges(task),
          edits: editsOf(task),
          scheduler: clock.scheduler,
        }),
        filter((event) => (event.kind === "ended" ? event.round.start : event.start) >= known),
        tap((event) => void (event.kind === "ended" && !event.round.chatter && port?.remember())),
      );
    }),
    connect((events) =>
      merge(
        events.pipe(
          filter((event) => event.kind !== "requestFailed"),
          map((event) => record({ type: "round", event, at: clock.now() })),
        ),
        events.pipe(
          filter(({ kind }) => kind === "requestFailed"),
          throttleTime(LOOK_MS, clock.scheduler, { leading: true, trailing: true }),
          coalesce(() => changes.look(task)),
          ignoreElements(),
        ),
      ),
    ),
  );
