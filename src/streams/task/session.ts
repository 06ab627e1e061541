import { dirname } from "node:path";
import {
  concatMap,
  distinctUntilChanged,
  filter,
  first,
  firstValueFrom,
  type Observable,
  race,
  Subject,
  Subscription,
  tap,
} from "rxjs";
import type { Absorb } from "../errors.ts";
import { guarded } from "../guarded.ts";
import { sessionFolder } from "../log/storage.ts";
import { currentPlatform } from "../process/platform/index.ts";
import { after } from "../time.ts";
import { Archive } from "./archive.ts";
import { Calls } from "./calls.ts";
import { launchTask, type Plan } from "./launching.ts";
import { LogFolder, type NewLog } from "./log-folder.ts";
import { type Matches, Outbox } from "./outbox.ts";
import { FORMAT_VERSION, writeFollowRecord } from "./records.ts";
import { type Absence, Reporter } from "./reporting.ts";
import { Roster } from "./roster.ts";
import type { TaskHost } from "./spec.ts";
import { type Debug, isService, type TaskSettings, type TaskSpec } from "./spec.ts";
import { isAlive, isRunning } from "./status.ts";
import type { Task } from "./task.ts";

export type SessionEvent =
  | { readonly type: "started" | "ended" | "changed"; readonly task: Task }
  | { readonly type: "matched"; readonly task: Task; readonly matches: Matches };

/** A start under way. The command runs no sooner than the next microtask. */
export interface Launching extends NewLog {
  readonly task: Promise<Task>;
}

export interface SessionOptions extends TaskHost {
  readonly root: string;
}

/** A remote host that does not answer must not keep Pi from exiting. */
const CLOSE_MARGIN_MS = 4000;

/** Everything that one Pi session has running. It holds nothing of Pi, so it outlives `/reload`. */
export class Session implements TaskHost {
  readonly id: string;
  readonly root: string;
  readonly debug: Debug;
  readonly absorb: Absorb;
  settings: TaskSettings;
  readonly folder: LogFolder;
  readonly tasks = new Roster();
  readonly calls = new Calls();
  readonly outbox = new Outbox();
  readonly platform = currentPlatform((where, error) => this.absorb(where, error));
  readonly events: Observable<SessionEvent>;
  readonly #events = new Subject<SessionEvent>();
  readonly #archive: Archive;
  /** Every command that is still supervised, listed or not. */
  readonly #live = new Set<Task>();
  readonly #launches = new Map<NewLog, Promise<unknown>>();
  readonly #subscriptions = new Map<Task, Subscription>();
  #closing: Promise<void> | undefined;

  constructor({ id, root, settings, debug, absorb }: SessionOptions) {
    this.id = id;
    this.root = root;
    this.settings = settings;
    this.debug = debug;
    this.absorb = absorb;
    this.folder = new LogFolder(sessionFolder(root, id));
    this.events = this.#events.asObservable();
    this.#archive = new Archive(absorb);
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
  }

  /** Starts a foreground command, which is no task until it is enlisted. */
  run(spec: TaskSpec, plan: () => Plan | Promise<Plan>): Launching {
    const newLog = this.folder.createForeground();
    return { ...newLog, task: this.#launch(spec, plan, newLog) };
  }

  /** Takes an id at once, and then starts a task under it. */
  start(spec: TaskSpec, plan: () => Plan | Promise<Plan>): Launching {
    if (spec.name) this.tasks.checkNameIsFree(spec.name);
    const { maxTasks } = this.settings;
    if (this.tasks.running.length + [...this.#launches.keys()].filter(({ id }) => id).length >= maxTasks) {
      throw new Error(`Too many running tasks: the limit (maxTasks) is ${maxTasks}. Wait for one, or kill one.`);
    }
    const newLog = this.folder.createNumbered();
    return { ...newLog, task: this.#launch(spec, plan, newLog) };
  }

  /** Lists a command as a task: a new one, a foreground command that goes on, or a detached one from disk. */
  enlist(task: Task, id = this.folder.number(task.log), absence?: Absence): void {
    const { name, timeout } = task.spec;
    task.id = id;
    task.name = name && !this.tasks.holderOf(name) ? name : undefined;
    const fallback = isService(task.spec) ? 0 : this.settings.defaultTimeoutSeconds;
    // A command that is promoted past the default limit gets it from now, rather than die on the spot.
    const ran = Math.ceil(task.runtimeMs / 1000);
    const seconds = timeout ?? (fallback > 0 && task.runtimeMs >= fallback * 1000 ? ran + fallback : fallback);
    if (seconds > 0 && isRunning(task.status)) task.limit(seconds);
    this.tasks.add(task);
    this.#supervise(task);
    task.debug("task-start");
    this.#events.next({ type: "started", task });

    const subscription = new Subscription();
    this.#subscriptions.set(task, subscription);
    const matches = new Reporter(task, this.outbox, this, absence).run();
    const announced = matches.pipe(tap((matches) => this.#events.next({ type: "matched", task, matches })));
    for (const work of [this.#persist(task), announced, this.#announce(task), this.#archiveWhenOver(task)]) {
      subscription.add(guarded(work, "session", this.absorb));
    }
  }

  /** Forgets a foreground command that has ended. */
  discard(task: Task): void {
    try {
      this.folder.discard(task);
    } catch (error) {
      this.absorb("discard", error);
    }
  }

  /** Stops everything but detached tasks, with no notices. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #launch(spec: TaskSpec, plan: () => Plan | Promise<Plan>, newLog: NewLog): Promise<Task> {
    const launch = async (): Promise<Task> => {
      const planned = await plan();
      if (this.isClosed) throw new Error("The session has ended.");
      const task = await launchTask(spec, planned, newLog, this);
      if (newLog.id) this.enlist(task, newLog.id);
      else this.#supervise(task);
      return task;
    };
    const launched = launch();
    this.#launches.set(newLog, launched);
    try {
      return await launched;
    } catch (error) {
      newLog.log.close();
      this.folder.discard(newLog);
      throw error;
    } finally {
      this.#launches.delete(newLog);
    }
  }

  #supervise(task: Task): void {
    if (this.#live.has(task)) return;
    this.#live.add(task);
    task.statuses.subscribe({ complete: () => this.#live.delete(task) });
  }

  #announce(task: Task): Observable<unknown> {
    return task.statuses.pipe(
      tap(() => this.#events.next({ type: "changed", task })),
      distinctUntilChanged((a, b) => a.state === b.state),
      filter((status) => !isRunning(status)),
      tap(({ state }) => {
        task.debug("task-exit", { state: state.kind, exitCode: state.kind === "exited" ? state.code : undefined });
        this.#events.next({ type: "ended", task });
        for (const dropped of this.tasks.prune()) this.#forgetOnceTold(dropped);
      }),
    );
  }

  /** Its notice may still be on the way. */
  #forgetOnceTold(task: Task): void {
    const subscription = this.#subscriptions.get(task);
    const forget = (): void => {
      subscription?.unsubscribe();
      this.#subscriptions.delete(task);
    };
    subscription?.add(guarded(this.#told(task).pipe(tap(forget)), "session", this.absorb));
  }

  #told(task: Task): Observable<unknown> {
    return task.bookmarks.pipe(first(({ toldAt }) => toldAt !== undefined));
  }

  #persist({ id, poolId, bookmarks }: Task): Observable<unknown> {
    return bookmarks.pipe(
      tap((bookmark) => {
        try {
          if (poolId) writeFollowRecord(this.folder.path, id, { version: FORMAT_VERSION, poolId, bookmark });
        } catch (error) {
          this.absorb("follow record", error);
        }
      }),
    );
  }

  #owns(task: Task): boolean {
    return dirname(task.log.path) === this.folder.path;
  }

  #archiveWhenOver(task: Task): Observable<unknown> {
    return this.#told(task).pipe(
      concatMap(() => task.released),
      filter(() => this.#owns(task) && !task.log.pinned),
      tap(() => this.#archive.add(task.log)),
    );
  }

  async #close(): Promise<void> {
    await Promise.allSettled(this.#launches.values());
    this.platform.dispose();
    this.debug("session-end", { session: this.id, running: this.tasks.running.length });
    const doomed = [...this.#live].filter((task) => !task.poolId && (isAlive(task.status) || task.status.writable));
    const stops = Promise.allSettled(doomed.map((task) => task.stop("killed by user")));
    await firstValueFrom(race(stops, after(this.settings.killGraceSeconds * 1000 + CLOSE_MARGIN_MS)));

    for (const subscription of this.#subscriptions.values()) subscription.unsubscribe();
    for (const task of [...doomed, ...this.#live]) task.dispose();
    for (const task of doomed) if (!task.id) this.discard(task);
    for (const task of this.tasks.all) if (this.#owns(task) && !task.poolId) this.#archive.add(task.log);
    await this.#archive.close();
    this.#events.complete();
    this.folder.release();
  }
}
