import { concatMap, filter, finalize, type Observable, race, Subject, takeUntil, tap } from "rxjs";
import { guarded } from "../streams/guarded.ts";
import type { Bookmark } from "./attention/bookmarks.ts";
import { debugEnd, debugTask, type EngineEvent, type SessionContext, tellWithNextRequest } from "./context.ts";
import { timeLimitOf } from "./policies/deadline.ts";
import type { LogFolder } from "./store/log-folder.ts";
import { superviseListed, superviseProcesses, toldOfEnd } from "./supervision.ts";
import type { Listing } from "./task/events.ts";
import type { Task } from "./task/task.ts";

/** Keeps each of a session's commands under its policies, from its launch or listing until nothing is left of it. */
export class SupervisedTasks {
  /** What happens to the listed tasks. */
  readonly events: Observable<EngineEvent>;
  readonly #context: SessionContext;
  readonly #folder: LogFolder;
  readonly #events = new Subject<EngineEvent>();
  readonly #tasks = new Set<Task>();
  readonly #dropped = new Subject<Task>();
  readonly #stopped = new Subject<void>();

  constructor(context: SessionContext, folder: LogFolder) {
    this.#context = context;
    this.#folder = folder;
    this.events = this.#events.asObservable();
  }

  /** Every command of which something is left, listed or not. */
  get all(): Task[] {
    return [...this.#tasks];
  }

  /** `until` is for a task whose processes stay under the policies of the session that started it. */
  add(task: Task, until: Observable<unknown> = superviseProcesses(this.#context, task)): void {
    this.#tasks.add(task);
    guarded(until.pipe(finalize(() => this.#tasks.delete(task))), "task", this.#context.logError);
  }

  remove(tasks: readonly Task[]): void {
    for (const task of tasks) this.#tasks.delete(task);
    this.#context.tasks.remove(tasks);
  }

  list(task: Task, id: string, bookmark: Bookmark, startedBy: Listing["startedBy"] = "model"): void {
    const context = this.#context;
    const { tasks, attention, sessionId, project } = context;
    const { name } = task.spec;
    const isKept = task.isListed;
    const listing = { name: name && !tasks.holderOf(name) ? name : undefined, startedBy, sessionId, project };
    task.dispatch({ type: "listed", id, listing, limitSeconds: timeLimitOf(task, context.settings) });
    attention.dispatch({ type: "listed", task, bookmark });
    tasks.add(task);
    debugTask(context, task, "task-start");
    if (startedBy === "user" && !isKept) tellWithNextRequest(context, task, "reminder");

    const forgotten = this.#dropped.pipe(
      filter((dropped) => dropped === task),
      concatMap(() => toldOfEnd(context, task)), // its notice may still be on the way
      tap(() => attention.dispatch({ type: "forgotten", task })),
    );
    const events = superviseListed(context, this.#folder, task, bookmark).pipe(
      tap((event) => this.announce(event)),
      takeUntil(race(forgotten, this.#stopped)),
    );
    guarded(events, "session", context.logError);
  }

  announce(event: EngineEvent): void {
    // Starts, ends and matches are passed on to other extensions, which may show them to the model.
    this.#events.next(event.task.spec.isPrivate ? { type: "changed", task: event.task } : event);
    if (event.type !== "ended") return;
    debugEnd(this.#context, event.task);
    for (const dropped of this.#context.tasks.prune()) this.#dropped.next(dropped);
  }

  /** Lets go of every task. `events` stays open until `complete`. */
  stop(): void {
    this.#stopped.next();
    for (const task of this.#tasks) task.dispatch({ type: "abandoned" });
  }

  complete(): void {
    this.#events.complete();
  }
}
