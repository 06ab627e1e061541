import {
  BehaviorSubject,
  catchError,
  concatMap,
  defer,
  distinctUntilChanged,
  exhaustMap,
  filter,
  firstValueFrom,
  map,
  type Observable,
  race,
  Subscription,
  share,
  startWith,
  take,
  takeUntil,
  takeWhile,
  tap,
} from "rxjs";
import { guarded } from "../guarded.ts";
import { LogLimitError, limitSize } from "../log/limit-size.ts";
import type { Execution, ExecutionEvent, KillReason, StopReport } from "../process/execution.ts";
import { after, every, LIVENESS_MS, sizeTicks } from "../time.ts";
import { type Bookmark, LOG_START } from "./bookmark.ts";
import { confirmLeftovers, lateOutput } from "./ending.ts";
import type { TaskHost, TaskSpec } from "./spec.ts";
import { fold, isAlive, isRunning, STARTED, type StatusEvent, type TaskStatus } from "./status.ts";
import type { TaskLog } from "./task-log.ts";

export interface TaskParts {
  readonly spec: TaskSpec;
  readonly execution: Execution;
  readonly log: TaskLog;
  readonly startedAt: number;
  readonly location?: string | undefined;
  readonly poolId?: string | undefined;
  readonly bookmark?: Bookmark;
}

export interface StopOptions {
  readonly signal?: NodeJS.Signals | undefined;
  readonly daemons?: boolean;
  readonly maxGraceMs?: number;
  readonly detail?: string | undefined;
}

type Exit = Extract<ExecutionEvent, { type: "exit" }>;
const END_AFTER_KILL_MS = 3000;
/** A flood that ignores SIGTERM could write gigabytes in the full grace. */
const FLOOD_GRACE_MS = 500;

/** One command, from its launch until nothing of it is left. It holds nothing of Pi, so it outlives `/reload`. */
export class Task {
  /** Empty for a foreground command, which gets one only if it becomes a task. */
  id = "";
  name: string | undefined;
  startedByUser = false;
  readonly spec: TaskSpec;
  readonly execution: Execution;
  readonly log: TaskLog;
  readonly startedAt: number;
  readonly location: string | undefined;
  readonly poolId: string | undefined;
  /** The status now and each later one. Completes when nothing is left to supervise. */
  readonly statuses: Observable<TaskStatus>;
  readonly bookmarks: Observable<Bookmark>;
  /** The log's size whenever it has changed, for as long as it can. */
  readonly sizes: Observable<number>;
  readonly #host: TaskHost;
  readonly #status = new BehaviorSubject(STARTED);
  readonly #bookmark: BehaviorSubject<Bookmark>;
  readonly #supervision = new Subscription();
  #exit: Exit | undefined;
  #stopping: Promise<StopReport> | undefined;

  constructor(parts: TaskParts, host: TaskHost) {
    this.spec = parts.spec;
    this.execution = parts.execution;
    this.log = parts.log;
    this.startedAt = parts.startedAt;
    this.location = parts.location;
    this.poolId = parts.poolId;
    this.#host = host;
    this.#bookmark = new BehaviorSubject(parts.bookmark ?? { cursor: LOG_START });
    this.bookmarks = this.#bookmark.asObservable();
    this.statuses = defer(() => (this.#supervision.closed ? [this.status] : this.#status));
    this.sizes = sizeTicks.pipe(
      takeUntil(this.released),
      map(() => this.log.written()),
      distinctUntilChanged(),
      share(),
    );
    this.#supervision.add(() => {
      this.#status.complete();
      try {
        this.execution.dispose();
        this.log.close();
      } catch (error) {
        host.absorb("task dispose", error);
      }
    });
    this.#own(this.execution.events.pipe(tap((event) => this.#onExecution(event))));
    // A detached task's wrapper keeps its own limits.
    if (!this.poolId) this.#own(this.#logLimit());
  }

  get status(): TaskStatus {
    return this.#status.value;
  }

  get bookmark(): Bookmark {
    return this.#bookmark.value;
  }

  get runtimeMs(): number {
    return (this.status.endedAt ?? Date.now()) - this.startedAt;
  }

  /** Emits once the task has ended and its output is in the log. */
  get ended(): Observable<TaskStatus> {
    return this.#when((status) => !isRunning(status));
  }

  /** Emits once no writer is left. */
  get released(): Observable<TaskStatus> {
    return this.#when((status) => !status.writable);
  }

  note(change: Partial<Bookmark>): void {
    this.#bookmark.next({ ...this.bookmark, ...change });
  }

  markTold(): void {
    if (!isRunning(this.status)) this.note({ toldAt: Date.now() });
  }

  countMatches(count: number): void {
    this.#apply({ type: "matched", count });
  }

  /** Sets the deadline, in seconds from the start. */
  limit(seconds: number): void {
    this.#apply({ type: "limited", seconds });
    if (this.poolId) return;
    const overdue = after(this.startedAt + seconds * 1000 - Date.now()).pipe(filter(() => !this.status.exiting));
    this.#own(
      overdue.pipe(
        tap(() => this.debug("deadline", { seconds })),
        concatMap(() => this.stop("timed out")),
      ),
    );
  }

  async findPorts(): Promise<readonly number[]> {
    const ports = isAlive(this.status) ? (await this.execution.listeners()).map(({ port }) => port) : [];
    if (ports.join() !== this.status.ports.join()) this.#apply({ type: "listening", ports });
    return ports;
  }

  /** Stops the command, or what it left behind. Two kills share one result. Rejects if it cannot be reached. */
  async stop(reason: KillReason, options: StopOptions = {}): Promise<StopReport> {
    this.debug("kill-request", { reason });
    // Deferred, so that a subscriber who stops the task does not change its status under the others.
    this.#stopping ??= Promise.resolve()
      .then(() => this.#stop(reason, options))
      .finally(() => {
        this.#stopping = undefined;
      });
    const report = await this.#stopping;
    await firstValueFrom(race(this.ended, after(END_AFTER_KILL_MS)), { defaultValue: undefined });
    return report;
  }

  /** Ends the supervision. It kills nothing. */
  dispose(): void {
    this.#supervision.unsubscribe();
  }

  debug(event: string, fields?: Record<string, unknown>): void {
    const { id: task, execution, spec } = this;
    const command = spec.command.slice(0, 2000);
    this.#host.debug(event, {
      task: task || undefined,
      session: this.#host.id,
      pid: execution.pid,
      command,
      ...fields,
    });
  }

  async #stop(reason: KillReason, options: StopOptions): Promise<StopReport> {
    const { signal = "SIGTERM", daemons = false, maxGraceMs = Number.POSITIVE_INFINITY, detail } = options;
    const wasDisconnected = this.status.state.kind === "disconnected";
    this.#apply({ type: "stopping", kill: { kind: "killed", reason, ...(detail && { detail }) } });
    const graceMs = Math.min(maxGraceMs, this.#host.settings.killGraceSeconds * 1000);
    try {
      const recorded = this.status.exiting ? undefined : reason;
      const report = await this.execution.stop({ signal, graceMs, daemons, reason: recorded });
      if (!report.found) this.#apply({ type: "spared" });
      if (wasDisconnected)
        this.#apply({ type: "ended", outcome: { kind: "unknown" }, leftovers: false, at: Date.now() });
      if (this.status.leftovers && report.survivors.length === 0) this.#apply({ type: "vacated" });
      this.debug("kill", { reason, outcome: report.survivors.length ? "survived" : report.found ? "stopped" : "gone" });
      return report;
    } catch (error) {
      this.#apply({ type: "spared" });
      this.debug("kill", { reason, outcome: "failed" });
      throw error;
    }
  }

  #onExecution(event: ExecutionEvent): void {
    if (event.type === "closed") this.#apply({ type: "released" });
    else if (event.type === "limit")
      this.#own(
        defer(() =>
          this.stop(event.reason, {
            detail: event.detail,
            ...(event.reason === "log limit passed" && { maxGraceMs: FLOOD_GRACE_MS }),
          }),
        ),
      );
    else if (event.type === "exit") {
      this.#exit = event;
      if (this.status.exiting) return;
      this.#apply({ type: "exiting" });
      this.#own(defer(() => this.#conclude()).pipe(concatMap(() => this.#untilVacated())));
    }
  }

  async #conclude(): Promise<void> {
    const exitedAt = Date.now();
    const attempt = <T>(work: Promise<T> | undefined): Promise<T | undefined> | undefined =>
      work?.catch((error) => void this.#host.absorb("task end", error));
    await attempt(this.#stopping);
    const hasLeftovers = (): Promise<boolean> => this.execution.hasLeftovers({ daemons: false });
    await attempt(firstValueFrom(lateOutput(this.released, () => this.log.written(), hasLeftovers)));
    let leftovers = await attempt(confirmLeftovers(this.execution));
    if (this.#stopping) leftovers = Boolean((await attempt(this.#stopping))?.survivors.length);

    const { outcome, at = exitedAt } = this.#exit as Exit;
    if (this.status.kill?.reason === "log limit passed") await attempt(this.log.mark("LIMIT"));
    else if (outcome.kind === "unknown") await attempt(this.log.mark("GONE"));
    this.#apply({ type: "ended", outcome, leftovers: leftovers ?? false, at });
  }

  /** Leftovers that hold the log open are plainly there. Others have to be looked for. */
  #untilVacated(): Observable<unknown> {
    return this.released.pipe(
      concatMap(() => every(LIVENESS_MS).pipe(startWith(0))),
      takeWhile(() => this.status.leftovers),
      exhaustMap(() => this.execution.hasLeftovers({ daemons: false }).catch(() => true)),
      tap((left) => left || this.#apply({ type: "vacated" })),
    );
  }

  #logLimit(): Observable<unknown> {
    return this.sizes.pipe(
      limitSize(this.#host.settings.logLimitBytes),
      catchError((error) => {
        if (!(error instanceof LogLimitError)) throw error;
        return this.stop("log limit passed", { maxGraceMs: FLOOD_GRACE_MS });
      }),
    );
  }

  #when(holds: (status: TaskStatus) => boolean): Observable<TaskStatus> {
    return defer(() => this.statuses).pipe(filter(holds), take(1));
  }

  #apply(event: StatusEvent): void {
    if (this.#supervision.closed) return;
    this.#status.next(fold(this.status, event));
    if (!isAlive(this.status) && !this.status.writable) this.dispose();
  }

  #own(work: Observable<unknown>): void {
    this.#supervision.add(guarded(work, "task", this.#host.absorb));
  }
}
