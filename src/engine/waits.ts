import { concatMap, defaultIfEmpty, EMPTY, map, merge, type Observable, of, takeUntil } from "rxjs";
import type { EngineContext } from "./context.ts";
import { awaitTask, endsAs, type WaitLimits } from "./probes/await-task.ts";
import { questionAsked } from "./probes/question.ts";
import { startEnds } from "./probes/start.ts";
import { isInLog, textAppears } from "./probes/text.ts";
import { verdictKnown } from "./probes/verdict.ts";
import type { TaskFacts } from "./task/facts.ts";
import type { Pattern } from "./task/spec.ts";
import { mayReload } from "./task/spec.ts";
import { standingOf } from "./task/standing.ts";
import type { Task } from "./task/task.ts";

const LAUNCH_MS = 500;
const RELOAD_MS = 15_000;

/** A wait for the end of such a job would be in vain. Whoever waits although it was idle already means to. */
const beginsToIdle = (task: Task): Observable<{ kind: "idling" }> =>
  endsAs(
    "idling",
    task.state.idling ? EMPTY : task.when(({ idling }) => idling !== undefined).pipe(takeUntil(task.ended)),
  );

/** The things that a call can wait for. Each also ends with the task, and at its limits. */
export class Waits {
  readonly #context: EngineContext;

  constructor(context: EngineContext) {
    this.#context = context;
  }

  /** What the task's start was asked to wait for, or a question of the task's. */
  forStart(task: Task, limits: WaitLimits) {
    return awaitTask(task, [startEnds(task), questionAsked(task, this.#context)], limits);
  }

  /** A task whose dependencies are met gets a moment to start. */
  async forLaunch(task: Task): Promise<TaskFacts> {
    const isDecided = task.when(({ phase, waitsFor = [] }) => phase !== "waiting" || waitsFor.length > 0);
    await awaitTask(task, [endsAs("decided", isDecided)], { ms: LAUNCH_MS });
    return task.facts;
  }

  /** A pattern in the output from an offset on, if one is given, or a question of the task's. */
  async forOutput(task: Task, pattern: Pattern | undefined, from: number, limits: WaitLimits) {
    const { changes } = this.#context;
    // What a finished command left running may still print the text.
    const appears = (offset: number) =>
      pattern ? textAppears(task.log.follow(offset, task.logClosed), pattern) : EMPTY;
    const changedAt = changes.newest ? (changes.newest.logSizes.get(task) ?? 0) : 0;
    // A line from before a reload says nothing of the server that is there now.
    const reloaded: Observable<unknown> =
      mayReload(task.spec) && task.state.round && changedAt > from ? verdictKnown(task, this.#context) : of(0);
    const older = reloaded.pipe(
      defaultIfEmpty(0),
      map(() => task.facts.standing.round),
      concatMap((round) => appears(round && round.number > 1 ? Math.max(from, round.start) : from)),
    );
    const match = pattern && changedAt > from ? merge(appears(changedAt), older) : appears(from);
    const found = await awaitTask(
      task,
      [match, pattern ? EMPTY : beginsToIdle(task), questionAsked(task, this.#context)],
      limits,
    );
    return {
      ...found,
      isOld: found.kind === "matched" && pattern && changedAt > from && !(await isInLog(task, pattern, changedAt)),
    };
  }

  /** A server's reload, if a change has made one due. */
  async forReload(task: Task, abort: AbortSignal | undefined): Promise<void> {
    await this.#context.changes.look(task);
    const settled = task.when((state) => !standingOf(task.spec, state).isPending);
    await awaitTask(task, [endsAs("settled", settled)], { ms: RELOAD_MS, abort });
  }

  forVerdict(task: Task, limits: WaitLimits) {
    return awaitTask(task, [verdictKnown(task, this.#context)], limits);
  }

  /** The end of any of the tasks. */
  forEnd([first, ...others]: readonly [Task, ...Task[]], limits?: WaitLimits) {
    const anotherEnds = endsAs("ended", merge(...others.map(({ ended }) => ended)));
    return awaitTask(
      first,
      [merge(anotherEnds, ...[first, ...others].map(beginsToIdle)).pipe(takeUntil(first.ended))],
      limits,
    );
  }
}
