import {
  catchError,
  concatMap,
  delayWhen,
  EMPTY,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  Subject,
  share,
  takeUntil,
  tap,
} from "rxjs";
import {
  aborts,
  awaitedPattern,
  awaitTask,
  commandEnvironment,
  type Dependency,
  endsAs,
  foregroundOutput,
  LAUNCHER_ERROR,
  LOG_FOLDER_ERROR,
  type Promoter,
  type Starting,
  stopOf,
  type Task,
  type TaskSpec,
  textAppears,
} from "../../engine/index.ts";
import { codeOf, messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { type Chunk, type Passage, sanitize } from "../../streams/index.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import type { TextExec, TextOptions } from "./flood.ts";
import { promotions } from "./promotion.ts";

/** A command whose last words are the awaited text gets this long to end, rather than become a task and a notice. */
const SAME_INSTANT_MS = 2;
const LOG_FAILED = "[The log could not be written, as when its disk is full, so some output may be missing.]";

/** One foreground command, as the `exec` under Pi's own bash tool. Its fields say afterwards how it went. */
export class ForegroundRun {
  task: Task | undefined;
  promoter: Promoter | undefined;
  matched: { readonly afterMs: number; readonly line: string | undefined } | undefined;
  hasInvalidUtf8 = false;
  isLogUnavailable = false;
  readonly problems: string[] = [];
  /** The line that is still being written. */
  readonly unfinished = new Subject<string>();
  readonly #context: ToolContext;
  readonly #call: ToolCall;
  readonly #spec: TaskSpec;
  readonly #after: readonly Dependency[];
  #last: Passage | undefined;

  constructor(context: ToolContext, call: ToolCall, spec: TaskSpec, after: readonly Dependency[]) {
    this.#after = after;
    this.#context = context;
    this.#call = call;
    this.#spec = spec;
  }

  /** Pi's tool recognises Esc and a timeout by the errors `aborted` and `timeout:N`. */
  readonly exec: TextExec = async (script, _cwd, options) => {
    if (options.signal?.aborted) throw new Error("aborted");
    const { engine, shell } = this.#context;
    const isPlain = !awaitedPattern(this.#spec) && this.#after.length === 0;
    const delegate = isPlain && (await shell.delegateFor(engine, this.#spec, this.#call.ctx, options.signal));
    if (delegate) return this.#runWithoutLog(script, options, delegate.exec);
    const plan = shell.planFor(this.#spec, script, options.env ?? process.env, this.#call.ctx);
    let starting: Starting;
    try {
      starting = engine.run(this.#spec, () => plan, this.#after);
    } catch (error) {
      engine.dropPlan(plan);
      if (codeOf(error) !== LOG_FOLDER_ERROR || "route" in plan || !isPlain) throw error;
      engine.logError("log folder", error);
      return this.#runWithoutLog(script, options);
    }
    const { task, launched } = starting;
    this.#call.claim(task);
    try {
      [this.promoter] = await Promise.all([this.#wait(task, options), launched]);
    } catch (error) {
      if (codeOf(error) !== LAUNCHER_ERROR || !isPlain) throw error;
      this.#context.warn(`${messageOf(error)} Commands run through Pi's own bash, and only in the foreground.`);
      return this.#runWithoutLog(script, options);
    }
    this.task = task;
    if (this.#last?.partial) options.onText(this.#last.text);
    this.unfinished.next("");
    const { status } = task;
    if (!engine.isClosed && task.facts.isAlive) {
      // The model has the output so far from this call, so `bash_output` goes on after it.
      const promoted = engine.promote(task, { offset: this.#last?.end ?? 0, skip: 0 }, this.promoter);
      this.#call.claim(task);
      await promoted;
    }
    if (task.facts.killReason === "timed out") throw new Error(`timeout:${this.#spec.timeout}`);
    if (options.signal?.aborted && !this.promoter) throw new Error("aborted");
    return { exitCode: status.kind === "exited" ? status.code : this.promoter ? 0 : null };
  };

  #deliver(passage: Passage, { onText }: TextOptions): void {
    this.#last = passage;
    this.hasInvalidUtf8 ||= passage.notUtf8 === true;
    this.unfinished.next(passage.partial ? passage.text : "");
    if (!passage.partial) onText(passage.text);
  }

  /** Resolves when the call should return: to what promoted the command, if anything did. */
  async #wait(task: Task, options: TextOptions): Promise<Promoter | undefined> {
    // The log is opened now, before the command starts and can delete it.
    const output = foregroundOutput(task, () => this.problems.push(LOG_FAILED)).pipe(
      tap((passage) => this.#deliver(passage, options)),
      catchError((error) => {
        this.isLogUnavailable = true;
        this.problems.push(`[log unavailable: ${messageOf(error)}]`);
        return EMPTY;
      }),
      // A log that cannot be opened ends this at once, and the second subscriber must not try again.
      share({ resetOnComplete: false }),
    );
    const found = await awaitTask(task, [output.pipe(ignoreElements()), this.#failedStops(task, options.signal)], {
      promotions: merge(this.#match(task, output), promotions(this.#context, this.#call, task)),
    });
    return found.kind === "promoted" ? found.by : undefined;
  }

  #match(task: Task, output: Observable<Passage>): Observable<Promoter> {
    const pattern = awaitedPattern(this.#spec);
    if (!pattern) return EMPTY;
    return textAppears(output, pattern).pipe(
      catchError((error) => {
        this.problems.push(messageOf(error));
        return EMPTY;
      }),
      delayWhen(() => task.launched),
      tap(({ line }) => {
        this.matched = { afterMs: task.runtimeMs, line };
        task.dispatch({ type: "ready" });
      }),
      delayWhen(() => task.clock.after(SAME_INSTANT_MS)),
      map(() => "waitFor"),
    );
  }

  /** Kills at Esc. Emits if that kill or the deadline's fails, since the output then never ends. */
  #failedStops(task: Task, signal: AbortSignal | undefined): Observable<{ kind: "unstoppable" }> {
    const atEsc = aborts(signal).pipe(
      concatMap(() => this.#context.engine.stop(task, { reason: "killed by user", signal: "SIGKILL" })),
      ignoreElements(),
      catchError((error) => of(messageOf(error))),
    );
    const atDeadline = task.states.pipe(
      map((state) => stopOf(state)?.failure),
      filter((failure) => failure !== undefined),
    );
    const failures = merge(atEsc, atDeadline).pipe(
      tap((failure) => this.problems.push(`It could not be stopped: ${failure}`)),
      takeUntil(task.ended),
    );
    return endsAs("unstoppable", failures);
  }

  async #runWithoutLog(
    script: string,
    options: TextOptions,
    exec = this.#context.shell.plainExec,
  ): ReturnType<TextExec> {
    const chunks = new Subject<Chunk>();
    const cleaned = chunks.pipe(
      sanitize(),
      tap((passage) => this.#deliver(passage, options)),
    );
    guarded(cleaned, "foreground", this.#context.engine.logError);
    let offset = 0;
    const onData = (bytes: Buffer): void => {
      chunks.next({ bytes, offset, reset: false });
      offset += bytes.length;
    };
    const env = commandEnvironment(options.env ?? process.env, false);
    return exec(script, this.#spec.cwd, { ...options, env, onData }).finally(() => chunks.complete());
  }
}
