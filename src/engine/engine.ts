import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Observable, SchedulerLike } from "rxjs";
import type { StopReport } from "../process/execution.ts";
import { currentPlatform } from "../process/platform/index.ts";
import type { Plan, Platform } from "../process/platform/platform.ts";
import type { LogError } from "../streams/errors.ts";
import { guarded } from "../streams/guarded.ts";
import { quietScheduler } from "../streams/quiet-scheduler.ts";
import { keepingAlive } from "../streams/time.ts";
import { type Attention, type AttentionEvent, NOTHING_HEARD } from "./attention/attention.ts";
import { foldAttention } from "./attention/fold.ts";
import { Notices } from "./attention/notices.ts";
import { Changes, type ReadFiles } from "./changes/changes.ts";
import { type Clock, clockOf } from "./clock.ts";
import type { Debug, EngineEvent, Host, SessionContext } from "./context.ts";
import { type Handover, release, takeOver } from "./handover.ts";
import { Reads } from "./reading/reads.ts";
import { adopt, resume } from "./resuming.ts";
import { type SendRequest, type Sent, send } from "./send.ts";
import { Stacks } from "./stack/stacks.ts";
import { Calls } from "./starting/calls.ts";
import type { ForegroundOptions, ForegroundRun } from "./starting/foreground.ts";
import { dropPlan, type Starting } from "./starting/launch.ts";
import { type StartRequest, specFrom } from "./starting/request.ts";
import type { Restart, RestartOptions } from "./starting/restart.ts";
import { Starter, type StartOptions } from "./starting/starter.ts";
import { Store } from "./state-store.ts";
import { closeSession } from "./stopping/close.ts";
import { type Kills, killAll } from "./stopping/kill-all.ts";
import { type KillResult, type KillSignal, killTask, type StopOptions, stopTask } from "./stopping/stop.ts";
import { sessionFolder } from "./store/folders.ts";
import { answerRequests } from "./store/journal/answers.ts";
import { serveKillRequests } from "./store/journal/kill-requests.ts";
import { requestFiles } from "./store/journal/requests.ts";
import { keepJournal } from "./store/journal/writer.ts";
import { LogFolder } from "./store/log-folder.ts";
import { OtherSessions } from "./store/other-sessions.ts";
import { SupervisedTasks } from "./supervised-tasks.ts";
import type { TaskFacts } from "./task/facts.ts";
import { inspect } from "./task/inspect.ts";
import { TaskRegistry } from "./task/registry.ts";
import type { TaskSettings, TaskSpec } from "./task/spec.ts";
import type { Task } from "./task/task.ts";
import { Waits } from "./waits.ts";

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
  readonly #folder: LogFolder;
  readonly #supervised: SupervisedTasks;
  readonly #starter: Starter;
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
    this.#supervised = new SupervisedTasks(this, this.#folder);
    this.#starter = new Starter(this, this.#folder, this.#supervised);
    this.events = this.#supervised.events;
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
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
    this.#starter.check(spec);
  }

  start(spec: TaskSpec, options?: StartOptions): Starting {
    return this.#starter.start(spec, options);
  }

  restart(old: Task, options: RestartOptions): Promise<Restart> {
    return this.#starter.restart(old, options);
  }

  run(spec: TaskSpec, plan: Plan, options?: ForegroundOptions): Promise<ForegroundRun> {
    return this.#starter.run(spec, plan, options);
  }

  startsSettled(): Promise<void> {
    return this.#starter.startsSettled();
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

  adopt(id: string, mustRun = false): Promise<Task | undefined> {
    return adopt(this, this.#folder, this.#supervised, id, mustRun);
  }

  resume(): Promise<{ id: string; problem: string }[]> {
    return resume(this, this.#folder, this.#supervised);
  }

  release(): Handover["kept"] {
    return release(this, this.#supervised);
  }

  takeOver(handover: Handover): void {
    takeOver(this, this.#folder, this.#supervised, handover);
  }

  /** Stops everything but detached tasks, with no notices. Resolves to the listed tasks that it had to stop. */
  close(): Promise<Task[]> {
    this.#closing ??= keepingAlive(closeSession(this, this.#folder, this.#supervised, this.#starter));
    return this.#closing;
  }
}
