import {
  BehaviorSubject,
  filter,
  firstValueFrom,
  lastValueFrom,
  type Observable,
  race,
  skip,
  skipWhile,
  takeWhile,
  tap,
} from "rxjs";
import { EventReplay } from "../../process/event-replay.ts";
import {
  type Execution,
  type ExecutionEvent,
  type ExitEvent,
  STOPPED,
  type StopReport,
  type StopRequest,
} from "../../process/execution.ts";
import type { LaunchRequest } from "../../process/platform/platform.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import type { EngineContext } from "../context.ts";
import type { Task } from "../task/task.ts";
import { afterCrash, type CrashLoop } from "./crash-loop.ts";

/** A daemon that a run has left may hold its output open for good. */
const LAST_OUTPUT_MS = 1000;

interface Run {
  readonly execution: Execution;
  readonly startedAt: number;
  release(): void;
}

/** The runs of a command that is started again when it fails, as one execution. Only the last run's exit is reported. */
export class Respawning implements Execution {
  readonly #replay = new EventReplay();
  readonly events: Observable<ExecutionEvent> = this.#replay.events;
  readonly #context: EngineContext;
  readonly #task: Task;
  readonly #request: LaunchRequest;
  /** No further run is to start. */
  readonly #isStopping = new BehaviorSubject(false);
  #run: Run;
  /** Between two runs. It resolves once the next has begun, or never will. */
  #gap: Promise<unknown> | undefined;
  #dueAt = Number.POSITIVE_INFINITY;

  static async launch(context: EngineContext, task: Task, given: LaunchRequest): Promise<Execution> {
    const request = { ...given, mayRunAgain: true };
    return new Respawning(context, task, request, await context.platform.launch(request));
  }

  private constructor(context: EngineContext, task: Task, request: LaunchRequest, first: Execution) {
    this.#context = context;
    this.#task = task;
    this.#request = request;
    this.#run = { execution: first, startedAt: context.clock.now(), release() {} };
    this.#followRuns().catch((error) => {
      context.logError("respawn", error);
      this.#replay.next({ type: "exit", outcome: { kind: "unknown", detail: messageOf(error) } });
      this.#replay.next({ type: "closed" });
    });
  }

  get pid(): Execution["pid"] {
    return this.#run.execution.pid;
  }

  get input(): Execution["input"] {
    return this.#run.execution.input;
  }

  get screen(): Execution["screen"] {
    return this.#run.execution.screen;
  }

  get isNeverSuspended(): Execution["isNeverSuspended"] {
    return this.#run.execution.isNeverSuspended;
  }

  listeners: Execution["listeners"] = async () => (this.#gap ? [] : this.#run.execution.listeners());
  activity: Execution["activity"] = async () => (this.#gap ? undefined : this.#run.execution.activity());
  footprints: Execution["footprints"] = async () => (!this.#gap && (await this.#run.execution.footprints?.())) || [];
  readsInput: Execution["readsInput"] = async () => (!this.#gap && (await this.#run.execution.readsInput?.())) || false;
  hasLeftovers: Execution["hasLeftovers"] = (options) => this.#run.execution.hasLeftovers(options);
  checkSignal: Execution["checkSignal"] = (name) => this.#run.execution.checkSignal?.(name);

  async signal(name: NodeJS.Signals): Promise<void> {
    if (this.#gap) throw new Error("It has crashed and is about to be started again, so there is nothing to signal.");
    await this.#run.execution.signal(name);
  }

  enforceDeadline(ms: number): void {
    this.#dueAt = this.#context.clock.now() + ms;
    this.#run.execution.enforceDeadline(ms);
  }

  async stop(request: StopRequest): Promise<StopReport> {
    const isFirst = !this.#isStopping.value;
    this.#isStopping.next(true);
    await this.#gap;
    const report = await this.#run.execution.stop(request);
    // With no process there, the stop has still kept the next run from starting.
    return !report.found && isFirst && request.reason ? STOPPED : report;
  }

  dispose(): void {
    this.#isStopping.next(true);
    this.#letGo(this.#run);
  }

  #letGo(run: Run): void {
    run.execution.dispose();
    run.release();
  }

  async #followRuns(): Promise<void> {
    const { clock } = this.#context;
    const task = this.#task;
    await firstValueFrom(task.launched);
    for (let loop: CrashLoop | undefined; ; ) {
      const run = this.#run;
      const exit = await this.#exitOf(run);
      const { outcome } = exit;
      const code = outcome.kind === "exited" ? (outcome.hiddenCode ?? outcome.code) : 0;
      if (this.#isStopping.value || code === 0) return this.#finish(exit);
      loop = afterCrash(loop, clock.now(), clock.now() - run.startedAt, task.facts.standing.isReady);
      if (loop.delayMs === undefined) {
        task.dispatch({ type: "gaveUp" });
        return this.#finish(exit);
      }
      const gap = this.#startAgain(loop.delayMs);
      this.#gap = gap;
      task.dispatch({ type: "crashed", code });
      const next = await gap;
      this.#gap = undefined;
      if (next) task.dispatch({ type: "respawned", restarts: task.facts.restarts + 1, ...next });
      else return this.#finish(exit);
    }
  }

  /** A limit that the run meets is passed on, and makes it the last. */
  async #exitOf({ execution }: Run): Promise<ExitEvent> {
    const limitsAndExit = execution.events.pipe(
      filter(({ type }) => type === "limit" || type === "exit"),
      takeWhile(({ type }) => type !== "exit", true),
      tap((event) => {
        if (event.type !== "limit") return;
        this.#isStopping.next(true);
        this.#replay.next(event);
      }),
    );
    return (await lastValueFrom(limitsAndExit)) as ExitEvent;
  }

  /** Resolves to where the next run begins, or to nothing if a stop has come first or it could not be started. */
  async #startAgain(delayMs: number): Promise<{ logOffset: number; at: number } | undefined> {
    const { clock, platform } = this.#context;
    const { log, state } = this.#task;
    const [old, request, dueAt] = [this.#run, this.#request, clock.now() + delayMs];
    let release = (): void => {};
    try {
      // What the run has left would keep its port from the next.
      await old.execution.stop({ signal: "SIGTERM", graceMs: request.graceMs, daemons: true });
      const closed = old.execution.events.pipe(filter(({ type }) => type === "closed"));
      await clock.firstWithin(LAST_OUTPUT_MS, closed);
      await firstValueFrom(race(this.#isStopping.pipe(filter(Boolean)), clock.at(dueAt)));
      if (this.#isStopping.value) return undefined;
      const { fd = request.log.fd, rollState, ...reopened } = await log.reopen(state.startedAt);
      release = reopened.release;
      const [logOffset, at] = [log.written(), clock.now()];
      const again = { ...request, taskId: this.#task.id, log: { ...request.log, fd }, rollState };
      this.#run = { execution: await platform.launch(again), startedAt: at, release };
      this.#letGo(old);
      if (Number.isFinite(this.#dueAt)) this.#run.execution.enforceDeadline(this.#dueAt - clock.now());
      return { logOffset, at };
    } catch (error) {
      if (this.#run === old) release();
      const kill = { reason: "start failed", detail: messageOf(error) } as const;
      this.#task.dispatch({ type: "stoppedFromOutside", kill, at: clock.now() });
      return undefined;
    }
  }

  #finish(exit: ExitEvent): void {
    this.#isStopping.next(true);
    this.#replay.next(exit);
    const rest = this.#run.execution.events.pipe(
      skipWhile(({ type }) => type !== "exit"),
      skip(1),
    );
    guarded(
      rest.pipe(tap({ next: (event) => this.#replay.next(event), complete: () => this.#replay.complete() })),
      "respawn",
      this.#context.logError,
    );
  }
}
