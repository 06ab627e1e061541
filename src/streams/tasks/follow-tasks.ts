import {
  BehaviorSubject,
  defer,
  distinctUntilChanged,
  filter,
  finalize,
  ignoreElements,
  merge,
  Observable,
  ReplaySubject,
  Subject,
  takeUntil,
  takeWhile,
  tap,
} from "rxjs";
import { stripMarkers } from "../log/markers.ts";
import { tailFile } from "../log/tail-file.ts";
import type { Line } from "../shapes.ts";
import { lines } from "../text/lines.ts";
import { sanitize } from "../text/sanitize.ts";
import { every, firstWithin, keepingAlive, LIVENESS_MS } from "../time.ts";
import type { TaskInfo } from "./events.ts";
import { callerOf, takePlace } from "./places.ts";

/** The session's end waits this long for the last lines to be read. */
const LAST_READ_MS = 1000;

/** As much of Pi's `ExtensionAPI` as `followTasks` needs. */
export interface PiEvents {
  readonly events: {
    on(channel: string, handler: (data: unknown) => void): () => void;
    emit(channel: string, data: unknown): void;
  };
  on(event: "session_start", handler: () => void): unknown;
  on(event: "session_shutdown", handler: () => Promise<void>): unknown;
}

export interface FollowedTask {
  /** Its newest facts. */
  readonly task: TaskInfo;
  /** Its facts now, and whenever they change. Completes once the task has ended and its log is closed. */
  readonly states: Observable<TaskInfo>;
  /** The finished lines that this extension has not had yet, also in its earlier loads. Completes with the log. */
  readonly lines: Observable<Line>;
}

const isOver = ({ state, logOpen }: TaskInfo): boolean =>
  !logOpen && !["waiting", "running", "disconnected"].includes(state);

/** An SDK host's `session.dispose()` raises no event. It only makes `pi` throw. */
function isStale(pi: PiEvents): boolean {
  try {
    pi.events.on("bg:state", () => {})();
    return false;
  } catch {
    return true;
  }
}

function unreadLines(facts: BehaviorSubject<TaskInfo>, follower: string, closing: Observable<void>): Observable<Line> {
  return defer(() => {
    const { logPath, nonce } = facts.value;
    const place = takePlace(follower, nonce);
    const until = merge(facts.pipe(filter(isOver)), closing);
    const cutShort = new Subject<void>();
    return tailFile(logPath, { from: place.offset, until, orGzipped: true, reopen: false, keepAlive: false }).pipe(
      // A line that is still being written is left whole for the next load.
      tap({ complete: () => isOver(facts.value) || cutShort.next() }),
      stripMarkers(nonce),
      sanitize(),
      lines({ partialAfterMs: Number.POSITIVE_INFINITY }),
      takeUntil(cutShort),
      tap(({ end }) => {
        place.offset = end;
      }),
      finalize(() => {
        place.isTaken = false;
      }),
    );
  });
}

/**
 * Emits each of the session's background tasks once: those that are there, and those that start later. Everything
 * completes when this load of the calling extension ends.
 *
 * @example
 * followTasks(pi).pipe(mergeMap(({ lines }) => lines));
 */
export function followTasks(pi: PiEvents): Observable<FollowedTask> {
  const follower = callerOf(followTasks);
  const sessionStarts = new Subject<void>();
  const closing = new ReplaySubject<void>(1);
  const closed = new ReplaySubject<void>(1);
  const readers = new BehaviorSubject(0);
  const ended = merge(closed, every(LIVENESS_MS).pipe(filter(() => isStale(pi))));
  pi.on("session_start", () => sessionStarts.next());
  pi.on("session_shutdown", async () => {
    closing.next();
    await keepingAlive(firstWithin(LAST_READ_MS, readers.pipe(filter((count) => count === 0))));
    closed.next();
  });

  const followed = (facts: BehaviorSubject<TaskInfo>): FollowedTask => ({
    get task() {
      return facts.value;
    },
    states: facts.pipe(
      distinctUntilChanged((a, b) => JSON.stringify(a) === JSON.stringify(b)),
      takeWhile((task) => !isOver(task), true),
      takeUntil(ended),
    ),
    lines: defer(() => {
      readers.next(readers.value + 1);
      return unreadLines(facts, follower, closing).pipe(
        takeUntil(ended),
        finalize(() => readers.next(readers.value - 1)),
      );
    }),
  });

  return new Observable<FollowedTask>((subscriber) => {
    // By nonce, which unlike the id stays with a task that is kept for the next session.
    const known = new Map<string, BehaviorSubject<TaskInfo>>();
    const hear = (task: TaskInfo): void => {
      const facts = known.get(task.nonce);
      if (facts) return void facts.next(task);
      if (subscriber.closed) return;
      const added = new BehaviorSubject(task);
      known.set(task.nonce, added);
      subscriber.next(followed(added));
    };
    // It stays while the load lasts, since a task's streams may outlive this subscription, as after `first()`.
    const stopListening = pi.events.on("bg:state", (task) => hear(task as TaskInfo));
    closed.subscribe(stopListening);
    const catchUp = (): void => pi.events.emit("bg:states", { reply: (tasks: TaskInfo[]) => tasks.forEach(hear) });
    catchUp();
    // If we are loaded first, nobody has heard that.
    return sessionStarts.pipe(tap(catchUp), ignoreElements()).subscribe(subscriber);
  }).pipe(takeUntil(ended));
}
