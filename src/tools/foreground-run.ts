import type { BashOperations } from "@earendil-works/pi-coding-agent";
import {
  catchError,
  concat,
  concatMap,
  delayWhen,
  EMPTY,
  endWith,
  filter,
  firstValueFrom,
  from,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  Subject,
  share,
  take,
  tap,
} from "rxjs";
import { codeOf, messageOf } from "../streams/errors.ts";
import { guarded } from "../streams/guarded.ts";
import { commandEnvironment } from "../streams/process/command.ts";
import { releaseControl } from "../streams/process/executions/remote.ts";
import type { Chunk, Passage } from "../streams/shapes.ts";
import type { Promoter } from "../streams/task/calls.ts";
import { LOG_FOLDER_ERROR } from "../streams/task/log-folder.ts";
import type { Launching } from "../streams/task/session.ts";
import type { TaskSpec } from "../streams/task/spec.ts";
import { isAlive } from "../streams/task/status.ts";
import type { Task } from "../streams/task/task.ts";
import { sanitize } from "../streams/text/sanitize.ts";
import { waitFor } from "../streams/text/wait-for.ts";
import { after } from "../streams/time.ts";
import { aborts, type ToolCall, type Workbench } from "./call.ts";
import { promotions } from "./promotion.ts";

type Exec = BashOperations["exec"];
type ExecOptions = Parameters<Exec>[2];

/** A command whose last words are the awaited text gets this long to end, rather than become a task and a notice. */
const SAME_INSTANT_MS = 2;

/** One foreground command, as the `exec` under Pi's own bash tool. Its fields say afterwards how it went. */
export class ForegroundRun {
  task: Task | undefined;
  promoter: Promoter | undefined;
  matchedAfterMs: number | undefined;
  readonly problems: string[] = [];
  /** The line that is still being written. */
  readonly unfinished = new Subject<string>();
  readonly #bench: Workbench;
  readonly #call: ToolCall;
  readonly #spec: TaskSpec;
  #last: Passage | undefined;
  /** The error by which Pi's tool recognises Esc or a timeout. */
  #interruption: Error | undefined;

  constructor(bench: Workbench, call: ToolCall, spec: TaskSpec) {
    this.#bench = bench;
    this.#call = call;
    this.#spec = spec;
  }

  readonly exec: Exec = async (script, cwd, options) => {
    if (options.signal?.aborted) throw new Error("aborted");
    const { session, shell } = this.#bench;
    const plan = shell.planFor(this.#spec, script, options.env ?? process.env, this.#call.ctx);
    let launch: Launching;
    try {
      launch = session.run(this.#spec, () => plan);
    } catch (error) {
      if ("route" in plan) releaseControl(plan.route.control, session.absorb);
      if (codeOf(error) !== LOG_FOLDER_ERROR || "route" in plan || this.#spec.waitFor) throw error;
      session.absorb("log folder", error);
      return this.#runWithoutLog(script, cwd, options);
    }
    this.promoter = await firstValueFrom(this.#follow(launch, options));
    const task = await launch.task;
    if (this.#last?.partial) options.onData(Buffer.from(this.#last.text));
    this.unfinished.next("");
    if (!session.isClosed && isAlive(task.status)) this.#enlist(task);
    if (this.#interruption) throw this.#interruption;
    const { state } = task.status;
    return { exitCode: state.kind === "exited" ? state.code : this.promoter ? 0 : null };
  };

  #deliver(passage: Passage, { onData }: ExecOptions): void {
    this.#last = passage;
    this.unfinished.next(passage.partial ? passage.text : "");
    if (!passage.partial) onData(Buffer.from(passage.text));
  }

  /** Emits when the call should return. The log is open before the command starts, which may delete it. */
  #follow({ log, task: launched }: Launching, options: ExecOptions): Observable<Promoter | undefined> {
    const ended = from(launched).pipe(concatMap((task) => task.ended));
    const isAllThere = from(launched).pipe(
      concatMap((task) => merge(task.released, task.ended)),
      catchError(() => of(0)),
    );
    const output = log.follow(0, isAllThere).pipe(
      tap((passage) => this.#deliver(passage, options)),
      catchError((error) => {
        this.problems.push(`[log unavailable: ${messageOf(error)}]`);
        return EMPTY;
      }),
      share(),
    );
    const whileRunning = (task: Task): Observable<Promoter | undefined> => {
      this.task = task;
      return merge(
        promotions(this.#bench, this.#call, this.#spec, task.startedAt),
        this.#interrupt(task, options.signal),
      );
    };
    const isTooLate = (): boolean => Boolean(this.task?.status.exiting || this.task?.status.kill || this.#interruption);
    return merge(
      concat(output, ended).pipe(ignoreElements(), endWith(undefined)),
      this.#match(output, launched),
      from(launched).pipe(concatMap(whileRunning)),
    ).pipe(filter((promoter) => promoter === undefined || !isTooLate()));
  }

  #match(output: Observable<Passage>, launched: Promise<Task>): Observable<Promoter> {
    if (!this.#spec.waitFor) return EMPTY;
    return output.pipe(
      waitFor(this.#spec.waitFor),
      concatMap(() => launched),
      tap((task) => {
        this.matchedAfterMs = task.runtimeMs;
      }),
      delayWhen(() => after(SAME_INSTANT_MS)),
      map(() => "waitFor"),
    );
  }

  /** The model has the output so far from this call, so `bash_output` goes on after it. */
  #enlist(task: Task): void {
    task.note({ cursor: { offset: this.#last?.end ?? 0, skip: 0 } });
    task.markTold();
    this.#bench.session.enlist(task);
    this.#call.claim(task.id);
    if (this.promoter) task.debug("promote", { by: this.promoter, elapsedMs: task.runtimeMs });
  }

  /** Kills at Esc or the timeout. Emits only if the kill fails, since the output then never ends. */
  #interrupt(task: Task, signal: AbortSignal | undefined): Observable<undefined> {
    const { timeout } = this.#spec;
    const overdue = after(timeout ? task.startedAt + timeout * 1000 - Date.now() : Number.POSITIVE_INFINITY);
    return merge(aborts(signal).pipe(map(() => "aborted")), overdue.pipe(map(() => `timeout:${timeout}`))).pipe(
      take(1),
      concatMap((why) => {
        this.#interruption = new Error(why);
        return task.stop(why === "aborted" ? "killed by user" : "timed out", { signal: "SIGKILL" });
      }),
      ignoreElements(),
      catchError((error) => {
        this.problems.push(`It could not be stopped: ${messageOf(error)}`);
        return of(undefined);
      }),
    );
  }

  async #runWithoutLog(script: string, cwd: string, options: ExecOptions): ReturnType<Exec> {
    const chunks = new Subject<Chunk>();
    const cleaned = chunks.pipe(
      sanitize(),
      tap((passage) => this.#deliver(passage, options)),
    );
    guarded(cleaned, "foreground", this.#bench.session.absorb);
    let offset = 0;
    const onData = (bytes: Buffer): void => {
      chunks.next({ bytes, offset, reset: false });
      offset += bytes.length;
    };
    const env = commandEnvironment(options.env ?? process.env, false);
    return this.#bench.shell.plainExec(script, cwd, { ...options, env, onData }).finally(() => chunks.complete());
  }
}
