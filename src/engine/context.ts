import type { Observable } from "rxjs";
import type { Plan, Platform } from "../process/platform/platform.ts";
import type { LogError } from "../streams/errors.ts";
import type { Attention, AttentionEvent } from "./attention/attention.ts";
import type { SummaryKind } from "./attention/news.ts";
import type { Clock } from "./clock.ts";
import type { Matches } from "./reading/matches.ts";
import type { Declaration } from "./starting/request.ts";
import type { Store } from "./state-store.ts";
import type { NotReady } from "./task/events.ts";
import type { TaskFacts } from "./task/facts.ts";
import type { TaskRegistry } from "./task/registry.ts";
import type { TaskSettings, TaskSpec } from "./task/spec.ts";
import type { Task } from "./task/task.ts";

/** Appends an event to the debug log. */
export type Debug = (event: string, fields?: Record<string, unknown>) => void;

/** What the engine asks of the program that it runs in. A `/reload` replaces it. */
export interface Host {
  /** How a command is to be run now. Rejects if it may not run. */
  plan(spec: TaskSpec): Promise<Plan>;
  /** The stack that the project declares now, if it has one. Rejects if its file is malformed. */
  readStack?(): Promise<Declaration | undefined>;
  /** Words a running task's health and verdict, for `pi-bg`. */
  describe?(facts: TaskFacts): string;
  /** Says why a task that was to come after `name` never ran. */
  explain(name: string, dependency: TaskFacts | undefined, notReady?: NotReady): string;
}

/** An edit or a foreground command of the model's. It may have changed files. */
export interface Action {
  /** The file that an edit is for. */
  readonly path?: string;
  /** How a command was asked to run. */
  readonly spec?: TaskSpec;
  readonly beganAt: number;
  /** The size of each log that could still grow, as it began. */
  readonly logSizes: ReadonlyMap<Task, number>;
  readonly endedAt?: number;
}

/** What policies and probes ask of `changes/changes.ts`. */
export interface ChangeFinder {
  /** The newest actions, oldest first: now, and whenever one begins or ends. */
  readonly actions: Observable<readonly Action[]>;
  readonly newest: Action | undefined;
  /** Emits once no action that `counts` is under way. */
  done(counts?: (action: Action) => boolean): Observable<unknown>;
  /** Brings the changes in a task's state up to this moment. */
  look(task: Task): Promise<void>;
  /** Whether what went wrong with a task at `time` followed something that the model did, and not a save by the person. */
  isModelsDoing(task: Task, time: number): Promise<boolean>;
}

/** What the parts of one session's engine share. */
export interface EngineContext {
  readonly sessionId: string;
  /** The folder that holds every session's files. */
  readonly root: string;
  /** The folder that the session works in. */
  readonly project: string;
  readonly settings: TaskSettings;
  readonly host: Host;
  readonly clock: Clock;
  readonly platform: Platform;
  readonly attention: Store<Attention, AttentionEvent>;
  readonly changes: ChangeFinder;
  readonly isClosed: boolean;
  readonly debug: Debug;
  readonly logError: LogError;
}

export type EngineEvent =
  | { readonly type: "started" | "ended"; readonly task: Task }
  | { readonly type: "changed"; readonly task: Task }
  | { readonly type: "matched"; readonly task: Task; readonly matches: Matches };

/** The context with the session's list, for what concerns all of its tasks. */
export interface SessionContext extends EngineContext {
  readonly tasks: TaskRegistry;
  readonly events: Observable<EngineEvent>;
}

export function debugTask(context: EngineContext, task: Task, event: string, fields?: Record<string, unknown>): void {
  context.debug(event, {
    task: task.isListed ? task.id : undefined,
    session: context.sessionId,
    pid: task.execution?.pid,
    command: task.spec.command.slice(0, 2000),
    ...fields,
  });
}

export function debugEnd(context: EngineContext, task: Task): void {
  const { status } = task;
  debugTask(context, task, "task-exit", {
    state: status.kind,
    exitCode: status.kind === "exited" ? status.code : undefined,
  });
}

/** The model hears of the task with its next request. */
export function tellWithNextRequest({ attention }: EngineContext, task: Task, kind: SummaryKind | "reminder"): void {
  attention.dispatch({ type: "noticed", task, news: { kind }, held: true });
}
