import {
  catchError,
  concatAll,
  concatMap,
  delayWhen,
  EMPTY,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  share,
  startWith,
  take,
  takeUntil,
  tap,
} from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import type { Chunk } from "../../streams/shapes.ts";
import { sanitize } from "../../streams/text/sanitize.ts";
import type { EngineContext } from "../context.ts";
import { readyEvents } from "../policies/readiness.ts";
import { awaitTask, endsAs } from "../probes/await-task.ts";
import { stopTask } from "../stopping/stop.ts";
import type { Listing } from "../task/events.ts";
import type { TaskFacts } from "../task/facts.ts";
import { awaitedPattern } from "../task/spec.ts";
import { stopOf } from "../task/state.ts";
import type { Dependency, Task } from "../task/task.ts";
import type { Promoter } from "./calls.ts";

/** A command whose last words are the awaited text gets this long to end, rather than become a task and a notice. */
const SAME_INSTANT_MS = 2;

export interface ForegroundOptions {
  readonly after?: readonly Dependency[];
  readonly startedBy?: Listing["startedBy"];
  /** Kills the command when it emits. */
  readonly abort?: Observable<unknown>;
  /** It is a check of ours, so whatever is left of it is given up, and never listed. */
  readonly isCheck?: boolean;
  /** The caller's own causes of promotion. */
  promotions?(task: Task): Observable<Promoter>;
  /** Called with the task before its command runs, and again when it gets its id. */
  onTask?(task: Task): void;
  /** The command's own bytes. */
  onChunk?(chunk: Chunk): void;
  /** The offset at which reading goes on if the command is listed. Default: after the last chunk. */
  shownUpTo?(): number;
}

/** How a foreground command went. */
export interface ForegroundRun {
  readonly task: Task;
  /** As they were when the output stopped coming. A promoted task may have ended since. */
  readonly facts: TaskFacts;
  readonly promoter: Promoter | undefined;
  /** The awaited text appeared. */
  readonly matched?: { readonly afterMs: number; readonly line: string | undefined };
  /** Why the log could not be read. */
  readonly readFailure?: string;
  /** Why a kill, at Esc or at the deadline, did not end the command. */
  readonly stopFailure?: string;
}

/** The causes of promotion that hold for every caller. */
const ownPromotions = (task: Task): Observable<Promoter> =>
  task
    .when(({ ready }) => ready !== undefined)
    .pipe(
      delayWhen(() => task.clock.after(SAME_INSTANT_MS)),
      map(() => "waitFor"),
    );

/** All that the command prints: its log and, should that stop taking writes, what is passed to Pi instead. */
function chunksOf(task: Task, nextOffset: () => number): Observable<Chunk> {
  const isAllThere = merge(task.logClosed, task.ended);
  const unlogged = task.launched.pipe(
    concatMap(({ events }) => events),
    filter((event) => event.type === "unlogged"),
    takeUntil(isAllThere),
    share(),
  );
  return unlogged.pipe(
    map(({ bytes }) => of(bytes).pipe(map((): Chunk => ({ bytes, offset: nextOffset(), reset: false })))),
    startWith(task.log.chunks({ from: 0, mustExist: true, until: merge(isAllThere, unlogged) })),
    concatAll(),
  );
}

/** Kills at Esc. Emits why that kill or the deadline's failed, since the output then never ends. */
function failedStops(context: EngineContext, task: Task, abort: Observable<unknown> = EMPTY): Observable<string> {
  const atEsc = abort.pipe(
    take(1),
    concatMap(() => stopTask(context, task, { reason: "killed by user", signal: "SIGKILL" })),
    map(() => "it is still running after SIGKILL"),
    catchError((error) => of(messageOf(error))),
  );
  const atDeadline = task.states.pipe(
    map((state) => stopOf(state)?.failure),
    filter((failure) => failure !== undefined),
  );
  return merge(atEsc, atDeadline).pipe(takeUntil(task.ended));
}

/**
 * Passes a command's output on until it ends or is promoted, and then has it listed if anything of it runs on.
 * Call it before the command starts, and can delete its log.
 */
export async function followForeground(
  context: EngineContext,
  { task, launched }: { task: Task; launched: Promise<void> },
  options: ForegroundOptions,
  list: (offset: number, by: Promoter | undefined) => Promise<void>,
): Promise<ForegroundRun> {
  const learnt: Partial<ForegroundRun> = {};
  const learn = (more: Partial<ForegroundRun>): unknown => Object.assign(learnt, more);
  let offset = 0;
  const chunks = chunksOf(task, () => offset).pipe(
    tap((chunk) => {
      offset = chunk.offset + chunk.bytes.length;
      options.onChunk?.(chunk);
    }),
    catchError((error) => {
      learn({ readFailure: messageOf(error) });
      return EMPTY;
    }),
    // A log that cannot be opened ends this at once, and the second subscriber must not try again.
    share({ resetOnComplete: false }),
  );
  // The text is looked for in what the caller gets, so that the result has the line.
  const readiness = (awaitedPattern(task.spec) ? readyEvents(context, task, chunks.pipe(sanitize())) : EMPTY).pipe(
    delayWhen(() => task.launched),
    tap((event) => {
      if (event.type === "ready") learn({ matched: { afterMs: task.runtimeMs, line: event.line } });
      task.dispatch(event);
    }),
  );
  const failures = failedStops(context, task, options.abort).pipe(tap((stopFailure) => learn({ stopFailure })));
  const probes = [merge(chunks, readiness).pipe(ignoreElements()), endsAs("unstoppable", failures)];
  const promotions = merge(ownPromotions(task), options.promotions?.(task) ?? EMPTY);

  options.onTask?.(task);
  const [found] = await Promise.all([awaitTask(task, probes, { promotions }), launched]);
  const run = { ...learnt, task, facts: task.facts, promoter: found.kind === "promoted" ? found.by : undefined };
  if (options.isCheck) task.dispatch({ type: "abandoned" });
  else if (!context.isClosed && run.facts.isAlive) {
    const listed = list(options.shownUpTo?.() ?? offset, run.promoter);
    options.onTask?.(task);
    await listed;
  }
  return run;
}
