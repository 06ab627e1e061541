import { catchError, concatMap, EMPTY, filter, map, tap } from "rxjs";
import type { Listener } from "../../process/execution.ts";
import { roundEvents } from "../../streams/rounds/events.ts";
import { findListeners, isBusy } from "../task/inspect.ts";
import { mayReload, resultSize } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import { type Policy, record } from "./policy.ts";

/** A detached task that has run this long when it is listed was started by another Pi, or before a resume. */
const ADOPTED_MS = 1000;

/** A server's port is open, and not by the sockets that were there at the last round, which may be an old instance's. */
function listensAnew(task: Task): { ask(): Promise<boolean>; remember(): Promise<void> } {
  let earlier: Listener[] = [];
  return {
    async ask() {
      const stillOpen = await Promise.all(earlier.map((listener) => listener.isOpen()));
      const isReplaced = stillOpen.length === 0 || stillOpen.includes(false);
      return (
        isReplaced &&
        ((await findListeners(task)).length > 0 || (task.state.ready?.port !== undefined && !task.state.isPortClosed))
      );
    },
    async remember() {
      earlier = await findListeners(task).catch(() => []);
    },
  };
}

/** Cuts the log of a watcher or a server into rounds, and records each in its state. */
export const rounds: Policy = (task, { clock, settings }) =>
  task.launched.pipe(
    filter(() => mayReload(task.spec)),
    concatMap(() => {
      // A task that was kept from another session has had these rounds. What an adopted one printed earlier is history.
      const { round, chatter, startedAt } = task.state;
      const known = (chatter ?? round)?.end ?? 0;
      const from = task.poolId && clock.now() - startedAt > ADOPTED_MS ? task.log.written() : 0;
      const listening = task.spec.server ? listensAnew(task) : undefined;
      return task.log.follow(from, task.ended).pipe(
        catchError(() => EMPTY),
        roundEvents({
          maxBytes: resultSize(settings).noticeBytes,
          isBusy: () => isBusy(task),
          isListening: listening?.ask,
          scheduler: clock.scheduler,
        }),
        filter((event) => (event.kind === "began" ? event.start : event.round.start) >= known),
        tap((event) => void (event.kind === "ended" && !event.round.chatter && listening?.remember())),
      );
    }),
    map((event) => record({ type: "round", event, at: clock.now() })),
  );
