import { distinctUntilChanged, filter, map, type Observable, share, skip, take, takeUntil, takeWhile } from "rxjs";
import type { Execution } from "../../process/execution.ts";
import type { Screen } from "../../process/screen.ts";
import type { Clock } from "../clock.ts";
import type { Matches } from "../reading/matches.ts";
import { TaskOutput } from "../reading/output.ts";
import { Store } from "../state-store.ts";
import type { TaskLog } from "../store/task-log.ts";
import type { TaskEvent } from "./events.ts";
import { factsOf, type TaskFacts } from "./facts.ts";
import { fold } from "./fold.ts";
import { NO_CHANGES } from "./freshness.ts";
import type { TaskSpec } from "./spec.ts";
import type { Ended } from "./state.ts";
import { hasEnded, isOver, launchedOf, type Status, statusOf, type TaskState } from "./state.ts";

/** A task that another must start after. */
export interface Dependency {
  /** The id or name that was given. */
  readonly name: string;
  /** It may be one that an earlier call is yet to start, and `undefined` if that call fails. */
  readonly task: Promise<Task | undefined>;
}

/** One command: what was asked for, its log, and its state. It does nothing by itself; policies act on it. */
export class Task {
  /** It changes once at most, when a foreground command turns out to be a server or a watcher. */
  spec: TaskSpec;
  readonly log: TaskLog;
  readonly output: TaskOutput;
  readonly clock: Clock;
  /** The state now and each later one. Completes when nothing is left to look after. */
  readonly states: Observable<TaskState>;
  /** The log's size every 250 ms, for as long as it can change. */
  readonly sizeLooks: Observable<number>;
  /** The log's size whenever it has changed, for as long as it can. */
  readonly sizes: Observable<number>;
  /** What it came after, also before a restart. A foreground job among them is in no list. */
  dependencies: readonly Dependency[] = [];
  /** What a restart is putting in its place. It is none if the restart comes to nothing. */
  successor: Promise<Task | undefined> | undefined;
  readonly #store: Store<TaskState, TaskEvent>;

  constructor(id: string, spec: TaskSpec, log: TaskLog, clock: Clock) {
    this.spec = spec;
    this.log = log;
    this.clock = clock;
    this.output = new TaskOutput(this);
    const common = {
      id,
      startedAt: clock.now(),
      limitSeconds: spec.timeout,
      ports: [],
      stopsUnderWay: 0,
      freshness: NO_CHANGES,
    };
    this.#store = new Store(fold, { ...common, phase: "waiting", isLaunching: false, isLogOpen: true });
    this.states = this.#store.states.pipe(
      distinctUntilChanged(),
      takeWhile((state) => !isOver(state), true),
    );
    this.sizeLooks = clock.sizeTicks.pipe(
      takeUntil(this.logClosed),
      map(() => log.written()),
      share(),
    );
    this.sizes = this.sizeLooks.pipe(distinctUntilChanged(), share());
  }

  get state(): TaskState {
    return this.#store.state;
  }

  /** As last seen. `inspect` first looks at what no event tells us. */
  get facts(): TaskFacts {
    return factsOf(this.spec, this.state, this.clock.now());
  }

  /** What a task in a terminal shows. */
  get screen(): Screen | undefined {
    return this.execution?.screen;
  }

  get status(): Status {
    return statusOf(this.state);
  }

  get id(): string {
    return this.state.id;
  }

  get isListed(): boolean {
    return this.state.listing !== undefined;
  }

  get name(): string | undefined {
    return this.state.listing?.name;
  }

  get execution(): Execution | undefined {
    return launchedOf(this.state)?.execution;
  }

  get location(): string | undefined {
    return launchedOf(this.state)?.location;
  }

  get poolId(): string | undefined {
    return launchedOf(this.state)?.poolId;
  }

  get runtimeMs(): number {
    return this.facts.runtimeMs;
  }

  /** Emits once the command has been started, and never if it is not. */
  get launched(): Observable<Execution> {
    return this.when(({ phase }) => phase !== "waiting").pipe(
      map((state) => launchedOf(state)?.execution),
      filter((execution) => execution !== undefined),
    );
  }

  /** Emits once the task has ended and its output is in the log. */
  get ended(): Observable<TaskState> {
    return this.when(hasEnded);
  }

  /** Each end: one, or two for a disconnected task that a kill reaches later. */
  get ends(): Observable<Ended> {
    return this.states.pipe(
      filter(hasEnded),
      distinctUntilChanged((a, b) => a.outcome === b.outcome),
    );
  }

  /** Emits once no writer is left. */
  get logClosed(): Observable<TaskState> {
    return this.when((state) => !state.isLogOpen || isOver(state));
  }

  /** Each burst of a watch's matches. The last may be found after the task is over. */
  get matches(): Observable<Matches> {
    return this.#store.states.pipe(
      map(({ matched }) => matched?.newest),
      distinctUntilChanged(),
      skip(1),
      filter((newest) => newest !== undefined),
    );
  }

  /** Emits the first state in which `holds`, if one comes. */
  when(holds: (state: TaskState) => boolean): Observable<TaskState> {
    return this.states.pipe(filter(holds), take(1));
  }

  /** Passes on keys exactly as a person has typed them. */
  type(keys: string): void {
    this.execution?.input?.write(keys);
  }

  dispatch(event: TaskEvent): void {
    this.#store.dispatch(event);
  }
}
