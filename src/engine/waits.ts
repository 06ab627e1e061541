import { concatMap, defaultIfEmpty, EMPTY, map, merge, type Observable, of, takeUntil } from "rxjs";
import type { EngineContext } from "./context.ts";
import { awaitTask, endsAs, type WaitLimits } from "./probes/await-task.ts";
import { questionAsked } from "./probes/question.ts";
import { startEnds } from "./probes/start.ts";
import { isInLog, textAppears } from "./probes/text.ts";
import { verdictKnown } from "./probes/verdict.ts";
import type { Pattern } from "./task/spec.ts";
import { mayReload } from "./task/spec.ts";
import type { Task } from "./task/task.ts";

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
    const found = await awaitTask(task, [match, questionAsked(task, this.#context)], limits);
    return {
      ...found,
      isOld: found.kind === "matched" && pattern && changedAt > from && !(await isInLog(task, pattern, changedAt)),
    };
  }

  forVerdict(task: Task, limits: WaitLimits) {
    return awaitTask(task, [verdictKnown(task, this.#context)], limits);
  }

  /** The end of any of the tasks. */
  forEnd([first, ...others]: readonly [Task, ...Task[]], limits?: WaitLimits) {
    const anotherEnds = endsAs("ended", merge(...others.map(({ ended }) => ended))).pipe(takeUntil(first.ended));
    return awaitTask(first, [anotherEnds], limits);
  }
}
