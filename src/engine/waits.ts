import { merge, takeUntil } from "rxjs";
import { logRangeOfChange } from "./attention/changes.ts";
import type { EngineContext } from "./context.ts";
import { awaitTask, endsAs, type WaitLimits } from "./probes/await-task.ts";
import { questionAsked } from "./probes/question.ts";
import { startEnds } from "./probes/start.ts";
import { isInLog, textAppears } from "./probes/text.ts";
import { verdictKnown } from "./probes/verdict.ts";
import type { Pattern } from "./task/spec.ts";
import type { Task } from "./task/task.ts";

/** The things that a call can wait for. Each also ends with the task, and at its limits. */
export class Waits {
  readonly #context: EngineContext;

  constructor(context: EngineContext) {
    this.#context = context;
  }

  /** What the task's start was asked to wait for, or a question of the task's. */
  forStart(task: Task, limits: WaitLimits) {
    return awaitTask(task, [startEnds(task, this.#context), questionAsked(task, this.#context)], limits);
  }

  /** A pattern in the output from an offset on, if one is given, or a question of the task's. */
  async forOutput(task: Task, pattern: Pattern | undefined, from: number, limits: WaitLimits) {
    // What a finished command left running may still print the text.
    const match = pattern ? [textAppears(task.log.follow(from, task.logClosed), pattern)] : [];
    const found = await awaitTask(task, [...match, questionAsked(task, this.#context)], limits);
    if (found.kind !== "matched" || !pattern) return { ...found, isOld: false };
    const { underWay, last } = this.#context.attention.state.changes;
    const changedAt = Math.max(
      logRangeOfChange(last, task).from,
      ...[...underWay.values()].map((sizes) => sizes.get(task) ?? 0),
    );
    return {
      ...found,
      isOld: changedAt > from && !(Number.isFinite(changedAt) && (await isInLog(task, pattern, changedAt))),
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
