import { homedir } from "node:os";
import { resolve } from "node:path";
import { concatMap, filter, finalize, type Observable, race, type SchedulerLike, Subject, takeUntil, tap } from "rxjs";
import type { StopReport } from "../process/execution.ts";
import { currentPlatform } from "../process/platform/index.ts";
import type { Plan, Platform } from "../process/platform/platform.ts";
import { type LogError, messageOf } from "../streams/errors.ts";
import { guarded } from "../streams/guarded.ts";
import type { Cursor } from "../streams/log/page.ts";
import { quietScheduler } from "../streams/quiet-scheduler.ts";
import { keepingAlive } from "../streams/time.ts";
import { type Attention, type AttentionEvent, NOTHING_HEARD } from "./attention/attention.ts";
import { type Bookmark, UNREAD } from "./attention/bookmarks.ts";
import { foldAttention } from "./attention/fold.ts";
import { Notices } from "./attention/notices.ts";
import { Changes, type ReadFiles } from "./changes/changes.ts";
import { type Clock, clockOf } from "./clock.ts";
import type { EngineEvent, SessionContext } from "./context.ts";
import { type Debug, debugEnd, debugTask, type Host, tellWithNextRequest } from "./context.ts";
import { type Handover, isKeepable, keptBookmark } from "./handover.ts";
import { timeLimitOf } from "./policies/deadline.ts";
import { Reads } from "./reading/reads.ts";
import { type SendRequest, type Sent, send } from "./send.ts";
import { Stacks } from "./stack/stacks.ts";
import { checkNameIsFree, checkNoCycle, checkRoom, checkSpec, placeChange } from "./starting/admission.ts";
import { Calls, type Promoter } from "./starting/calls.ts";
import { type ForegroundOptions, type ForegroundRun, followForeground } from "./starting/foreground.ts";
import { dropPlan, launch, launchAfter, type Starting } from "./starting/launch.ts";
import { type StartRequest, specFrom } from "./starting/request.ts";
import { type Restart, type RestartOptions, restart } from "./starting/restart.ts";
import { Store } from "./state-store.ts";
import { type Kills, killAll } from "./stopping/kill-all.ts";
import {
  type KillResult,
  type KillSignal,
  killTask,
  type StopOptions,
  stopAtSessionEnd,
  stopTask,
} from "./stopping/stop.ts";
import { sessionFolder } from "./store/folders.ts";
import { readFollowed } from "./store/following.ts";
import { answerRequests } from "./store/journal/answers.ts";
import { serveKillRequests } from "./store/journal/kill-requests.ts";
import { recallEarlier } from "./store/journal/recall.ts";
import { requestFiles } from "./store/journal/requests.ts";
import { keepJournal } from "./store/journal/writer.ts";
import { LogFolder, type NewLog } from "./store/log-folder.ts";
import { OtherSessions } from "./store/other-sessions.ts";
import { catchUpWithEnd, endOfRecord, openRecord } from "./store/pool.ts";
import { isPoolId, readTaskRecord, type TaskRecord } from "./store/records.ts";
import { superviseListed, superviseProcesses, toldOfEnd } from "./supervision.ts";
import type { Listing } from "./task/events.ts";
import type { TaskFacts } from "./task/facts.ts";
import { inspect } from "./task/inspect.ts";
import { TaskRegistry } from "./task/registry.ts";
import type { TaskSettings, TaskSpec } from "./task/spec.ts";
import { hasEnded, isAlive } from "./task/state.ts";
import type { Dependency } from "./task/task.ts";
import { Task } from "./task/task.ts";
import { Waits } from "./waits.ts";

const SHORT_OUTPUT_BYTES = 2000;

interface EngineOptions {
  readonly sessionId: string;
  readonly root: string;
  /** The folder that the session works in. Default: the current one. */
  readonly project?: string;
  readonly settings: TaskSettings;
  readonly host: Host;
  /** Default: real time, with timers that do not keep Node alive. */
  readonly scheduler?: SchedulerLike;
  /** Default: this machine. */
  readonly platform?: Platform;
  readonly logError: LogError;
  readonly debug?: Debug;
  /** Default: the session's folder under `root`. */
  readonly folder?: LogFolder;
  /** Default: the files on disk. */
  readonly readFiles?: ReadFiles;
}

interface StartOptions {
  readonly startedBy?: Listing["startedBy"];
  /** The command runs once these are met. Until then the task is `waiting`. */
  readonly after?: readonly Dependency[];
  /** It ran before, at this provider's location or with none, and must not start anywhere else. */
  readonly ranAt?: { readonly location: string | undefined };
}

type Planner = () => Plan | Promise<Plan>;

/** One session's tasks. It holds nothing of Pi, so it outlives `/reload` and runs in any Node program. */
export class Engine implements SessionContext {
  readonly sessionId: string;
  readonly root: string;
  readonly project: string;
  readonly clock: Clock;
  readonly platform: Platform;
  readonly debug: Debug;
  readonly logError: LogError;
  settings: TaskSettings;
  host: Host;
  readonly tasks = new TaskRegistry();
  readonly calls = new Calls();
  readonly attention = new Store<Attention, AttentionEvent>(foldAttention, NOTHING_HEARD);
  /** What happens to the listed tasks. Completes when the engine has closed. */
  readonly events: Observable<EngineEvent>;
  readonly reads = new Reads(this);
  readonly changes: Changes;
  readonly wait = new Waits(this);
  readonly others = new OtherSessions(this);
  readonly stacks: Stacks = new Stacks(this);
  readonly notices = new Notices(this);
  readonly #events = new Subject<EngineEvent>();
  readonly #folder: LogFolder;
  /** Every command of which something is left, listed or not. */
  readonly #supervised = new Set<Task>();
  readonly #launches = new Map<Promise<void>, "task" | "foreground">();
  readonly #dropped = new Subject<Task>();
  readonly #closed = new Subject<void>();
  #closing: Promise<Task[]> | undefined;

  constructor({
    sessionId,
    root,
    project,
    settings,
    host,
    scheduler,
    platform,
    logError,
    debug,
    folder,
    readFiles,
  }: EngineOptions) {
    this.sessionId = sessionId;
    this.root = root;
    this.project = project ?? process.cwd();
    this.settings = settings;
    this.clock = clockOf(scheduler ?? quietScheduler);
    this.platform = platform ?? currentPlatform(logError);
    this.host = host;
    this.changes = new Changes(this, readFiles);
    this.logError = logError;
    this.debug = debug ?? (() => {});
    this.#folder = folder ?? new LogFolder(sessionFolder(root, sessionId), logError);
    this.events = this.#events.asObservable();
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
  }

  /** How many tasks are running, or about to. */
  get #activeCount(): number {
    return this.tasks.running.length + [...this.#launches.values()].filter((kind) => kind === "task").length;
  }

  /** From now on, keeps the session's journal and serves `pi-bg`. */
  shareThroughFiles(): void {
    guarded(keepJournal(this), "journal", this.logError);
    const files = requestFiles(this);
    guarded(serveKillRequests(this, files), "kill request", this.logError);
    guarded(answerRequests(this, files), "request", this.logError);
  }

  /** Throws, naming the cause, if the arguments are bad or the name is taken. */
  check(spec: TaskSpec): void {
    checkSpec(spec);
    checkNameIsFree(this.tasks, spec);
    checkNoCycle(this.tasks, spec);
  }

  /** Starts a task, which has its id at once and is listed once its command runs. Throws if it may not start. */
  start(asked: TaskSpec, { startedBy = "model", after = [], ranAt }: StartOptions = {}): Starting {
    const spec = startedBy === "user" ? { ...asked, isForUser: true } : asked;
    this.check(spec);
    checkRoom(this.#activeCount, this.settings);
    const planner = async (): Promise<Plan> => {
      const plan = await this.host.plan(spec);
      const why = ranAt && placeChange(ranAt.location, plan);
      if (!why) return plan;
      dropPlan(this, plan);
      throw new Error(`It ${why}.`);
    };
    return this.#begin(spec, planner, this.#folder.createNumbered(), after, (task) =>
      this.#list(task, task.id, UNREAD, startedBy),
    );
  }

  /** Starts a task again with the same name, options and watch. One that is running keeps its room under `maxTasks`. */
  async restart(old: Task, options: RestartOptions): Promise<Restart> {
    const isForUser = options.by === "user" || old.facts.isUsers;
    const spec = { ...old.spec, name: old.name, ...(isForUser && { isForUser }) };
    checkNameIsFree(this.tasks, spec, old);
    if (!old.execution) checkNoCycle(this.tasks, spec);
    if (hasEnded(old.state)) checkRoom(this.#activeCount, this.settings);
    this.#folder.checkWritable();
    // What it was to start after has been met, unless it never ran.
    const after = (old.execution ? [] : (spec.after ?? [])).flatMap((name) => {
      const task = this.tasks.get(name);
      return task ? { name, task: Promise.resolve(task) } : [];
    });
    return restart(this, old, spec, options, (plan) => {
      checkNameIsFree(this.tasks, spec);
      const { watch } = this.reads.bookmark(old);
      const bookmark = watch ? { ...UNREAD, watch, watchFrom: 0 } : UNREAD;
      return this.#begin(
        spec,
        () => plan,
        this.#folder.createNumbered(),
        after,
        (task) => this.#list(task, task.id, bookmark, options.by),
      );
    });
  }

  /** Runs a foreground command, a task that is not listed, until it ends or is promoted. What runs on is listed. */
  async run(spec: TaskSpec, plan: Plan, options: ForegroundOptions = {}): Promise<ForegroundRun> {
    let newLog: NewLog;
    try {
      newLog = this.#folder.createForeground();
    } catch (error) {
      dropPlan(this, plan);
      throw error;
    }
    const { task, launched } = this.#begin(spec, () => plan, newLog, options.after ?? []);
    const list = (offset: number, by?: Promoter): Promise<void> =>
      this.#promote(task, { offset, skip: 0 }, by, options.startedBy);
    return followForeground(this, { task, launched }, options, list).finally(() => this.#discard(task));
  }

  /** Lists a foreground command, of whose output the model has all up to `cursor`, and of whose end it knows. */
  async #promote(task: Task, cursor: Cursor, by?: Promoter, startedBy?: Listing["startedBy"]): Promise<void> {
    const toldAt = hasEnded(task.state) ? this.clock.now() : undefined;
    const { idling } = task.state;
    if (by === "idle" && idling !== "has tested")
      task.spec = { ...task.spec, [idling === "listens" ? "server" : "watcher"]: true };
    // A result holds a short output whole, and the end of any.
    const seen =
      startedBy === "user"
        ? {}
        : { shownTo: cursor.offset, wholeTo: cursor.offset <= SHORT_OUTPUT_BYTES ? cursor.offset : 0 };
    this.#list(task, this.#folder.number(task.log), { cursor, toldAt, ...seen }, startedBy);
    if (by) debugTask(this, task, "promote", { by, elapsedMs: task.runtimeMs });
    await this.reads.markRead(task, cursor, true);
  }

  /** Deletes the log of a command that was never listed. */
  #discard(task: Task): void {
    try {
      if (!task.isListed) this.#folder.discard(task);
    } catch (error) {
      this.logError("discard", error);
    }
  }

  dropPlan(plan: Plan): void {
    dropPlan(this, plan);
  }

  stop(task: Task, options: StopOptions): Promise<StopReport> {
    return stopTask(this, task, options);
  }

  /** A stop that someone asked for by name. */
  kill(task: Task, by: "model" | "user", signal?: KillSignal): Promise<KillResult> {
    return killTask(this, task, by, signal);
  }

  killAll(tasks: readonly Task[], by: "model" | "user", signal?: KillSignal): Promise<Kills> {
    return killAll(this, tasks, by, signal);
  }

  send(task: Task, request: SendRequest): Promise<Sent> {
    return send(this, task, request);
  }

  async inspect(task: Task): Promise<TaskFacts> {
    await inspect(task);
    // Last, since any command of the model's that ends meanwhile calls for another look.
    if (task.facts.standing.reloads) await this.changes.look(task);
    return task.facts;
  }

  /** This many foreground commands are about to start together. */
  expectCommands(count: number): void {
    this.platform.expectCommands?.(count);
  }

  /** A path as a person or a model would give it to a shell that works in `base`. */
  pathAt(given: string, base: string): string {
    return resolve(base, this.platform.nativePath(given).replace(/^~(?=$|[/\\])/, homedir));
  }

  specOf(request: StartRequest, base = this.project): TaskSpec {
    return specFrom(request, request.cwd ? this.pathAt(request.cwd, base) : base);
  }

  /** Resolves once every start that is under way has been listed, or has failed. */
  async startsSettled(): Promise<void> {
    await Promise.allSettled(this.#launches.keys());
  }

  /** Makes the detached task with this pool id or name one of this session's too. `undefined` if there is none. */
  async adopt(id: string, mustRun = false): Promise<Task | undefined> {
    const poolId = (await this.others.named(id, mustRun))?.id ?? id.trim().toLowerCase();
    const record = isPoolId(poolId) ? await readTaskRecord(this.root, poolId) : undefined;
    const hasEnded = record && (await endOfRecord(this, record)) !== undefined;
    const known = record && this.tasks.get(poolId);
    if (!record || known || this.isClosed) return known;
    this.#folder.claim();
    return this.#follow(this.#folder.nextId(), record, UNREAD, hasEnded);
  }

  /** Lists the tasks of the session's earlier runs, and follows the detached ones. Returns those that it had to skip. */
  async resume(): Promise<{ id: string; problem: string }[]> {
    const followed = await readFollowed(this, this.#folder.path);
    if (this.isClosed) return [];
    await Promise.all(followed.map((one) => one.record && this.#follow(one.id, one.record, one.bookmark)));
    for (const task of await recallEarlier(this, this.tasks, this.#folder))
      this.#events.next({ type: "changed", task });
    return followed.filter((one) => one.record === undefined);
  }

  /** Gives up the running services, so that `close` leaves them running and another session can take them over. */
  release(): Handover["kept"] {
    const kept = this.tasks.running.filter(isKeepable);
    for (const task of kept) this.#supervised.delete(task);
    this.tasks.remove(kept);
    return kept.map((task) => ({ task, bookmark: keptBookmark(this.reads.bookmark(task)) }));
  }

  takeOver({ kept, stopped }: Handover): void {
    for (const task of stopped) tellWithNextRequest(this, task, "ended-earlier");
    for (const { task, bookmark } of kept) {
      this.#supervised.add(task);
      guarded(task.states.pipe(finalize(() => this.#supervised.delete(task))), "task", this.logError);
      this.#list(task, this.#folder.takeOver(task), bookmark, task.state.listing?.startedBy);
      if (!hasEnded(task.state)) tellWithNextRequest(this, task, "kept");
    }
  }

  /** Stops everything but detached tasks, with no notices. Resolves to the listed tasks that it had to stop. */
  close(): Promise<Task[]> {
    this.#closing ??= keepingAlive(this.#close());
    return this.#closing;
  }

  #begin(
    spec: TaskSpec,
    planner: Planner,
    newLog: NewLog,
    after: readonly Dependency[],
    list?: (task: Task) => void,
  ): Starting {
    const task = new Task(newLog.id, spec, newLog.log, this.clock);
    task.dependencies = after;
    const attempt = async (): Promise<void> => {
      // Planned now even if it must wait, since planning needs a context of Pi's that `/reload` would end.
      const plan = await planner();
      const options = { plan, fd: newLog.fd, isForeground: !list };
      if (after.length > 0 && !this.isClosed) guarded(launchAfter(this, task, after, options), "after", this.logError);
      else await launch(this, task, options);
      list?.(task);
    };
    const launched = attempt()
      .catch((error) => {
        task.dispatch({ type: "launchFailed", detail: messageOf(error), at: this.clock.now() });
        this.#discard(task);
        throw error;
      })
      .finally(() => this.#launches.delete(launched));
    this.#launches.set(launched, list ? "task" : "foreground");
    this.#supervise(task);
    return { task, launched };
  }

  async #follow(
    id: string,
    record: TaskRecord,
    bookmark: Bookmark,
    hasEnded = bookmark.atResume?.hadEnded,
  ): Promise<Task> {
    const [task, launched] = openRecord(this, record, id);
    task.dispatch({ type: "launched", launched, at: record.startedAt });
    this.#supervise(task);
    this.#list(task, id, bookmark, bookmark.startedBy);
    if (hasEnded) await catchUpWithEnd(task);
    return task;
  }

  #supervise(task: Task): void {
    this.#supervised.add(task);
    guarded(superviseProcesses(this, task).pipe(finalize(() => this.#supervised.delete(task))), "task", this.logError);
  }

  #list(task: Task, id: string, bookmark: Bookmark, startedBy: Listing["startedBy"] = "model"): void {
    const { name } = task.spec;
    const isKept = task.isListed;
    const listing = {
      name: name && !this.tasks.holderOf(name) ? name : undefined,
      startedBy,
      sessionId: this.sessionId,
      project: this.project,
    };
    task.dispatch({ type: "listed", id, listing, limitSeconds: timeLimitOf(task, this.settings) });
    this.attention.dispatch({ type: "listed", task, bookmark });
    this.tasks.add(task);
    debugTask(this, task, "task-start");
    if (startedBy === "user" && !isKept) tellWithNextRequest(this, task, "reminder");

    const forgotten = this.#dropped.pipe(
      filter((dropped) => dropped === task),
      concatMap(() => toldOfEnd(this, task)), // its notice may still be on the way
      tap(() => this.attention.dispatch({ type: "forgotten", task })),
    );
    const events = superviseListed(this, this.#folder, task, bookmark).pipe(
      tap((event) => this.#announce(event)),
      takeUntil(race(forgotten, this.#closed)),
    );
    guarded(events, "session", this.logError);
  }

  #announce(event: EngineEvent): void {
    // Starts, ends and matches are passed on to other extensions, which may show them to the model.
    this.#events.next(event.task.spec.isPrivate ? { type: "changed", task: event.task } : event);
    if (event.type !== "ended") return;
    debugEnd(this, event.task);
    for (const dropped of this.tasks.prune()) this.#dropped.next(dropped);
  }

  async #close(): Promise<Task[]> {
    await this.startsSettled();
    this.platform.dispose();
    this.debug("session-end", { session: this.sessionId, running: this.tasks.running.length });
    const attached = [...this.#supervised].filter(({ poolId }) => !poolId);
    const alreadyGone = await stopAtSessionEnd(this, attached);

    this.#closed.next();
    for (const task of this.#supervised) task.dispatch({ type: "abandoned" });
    for (const task of attached) this.#discard(task);
    for (const task of this.tasks.known) if (!task.poolId) this.#folder.archive(task.log);
    await this.#folder.close();
    this.#events.complete();
    return attached.filter((task) => task.isListed && (!alreadyGone.has(task) || isAlive(task.state)));
  }
}
