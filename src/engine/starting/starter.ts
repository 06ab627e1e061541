import type { Plan } from "../../process/platform/platform.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import type { Cursor } from "../../streams/log/page.ts";
import { UNREAD } from "../attention/bookmarks.ts";
import { debugTask, type SessionContext } from "../context.ts";
import type { Reads } from "../reading/reads.ts";
import type { LogFolder, NewLog } from "../store/log-folder.ts";
import type { SupervisedTasks } from "../supervised-tasks.ts";
import type { Listing } from "../task/events.ts";
import type { TaskSpec } from "../task/spec.ts";
import { hasEnded } from "../task/state.ts";
import { type Dependency, Task } from "../task/task.ts";
import { checkNameIsFree, checkNoCycle, checkRoom, checkSpec, placeChange } from "./admission.ts";
import type { Promoter } from "./calls.ts";
import { type ForegroundOptions, type ForegroundRun, followForeground } from "./foreground.ts";
import { dropPlan, launch, launchAfter, type Starting } from "./launch.ts";
import { type Restart, type RestartOptions, restart } from "./restart.ts";

const SHORT_OUTPUT_BYTES = 2000;

export interface StartOptions {
  readonly startedBy?: Listing["startedBy"];
  /** The command runs once these are met. Until then the task is `waiting`. */
  readonly after?: readonly Dependency[];
  /** It ran before, at this provider's location or with none, and must not start anywhere else. */
  readonly ranAt?: { readonly location: string | undefined };
}

type Planner = () => Plan | Promise<Plan>;

type Context = SessionContext & { readonly reads: Reads };

/** Starts a session's tasks and foreground commands, and knows which starts are under way. */
export class Starter {
  readonly #context: Context;
  readonly #folder: LogFolder;
  readonly #supervised: SupervisedTasks;
  readonly #launches = new Map<Promise<void>, "task" | "foreground">();

  constructor(context: Context, folder: LogFolder, supervised: SupervisedTasks) {
    this.#context = context;
    this.#folder = folder;
    this.#supervised = supervised;
  }

  /** How many tasks are running, or about to. */
  get #activeCount(): number {
    return this.#context.tasks.running.length + [...this.#launches.values()].filter((kind) => kind === "task").length;
  }

  /** Throws, naming the cause, if the arguments are bad or the name is taken. */
  check(spec: TaskSpec): void {
    checkSpec(spec);
    checkNameIsFree(this.#context.tasks, spec);
    checkNoCycle(this.#context.tasks, spec);
  }

  /** Starts a task, which has its id at once and is listed once its command runs. Throws if it may not start. */
  start(asked: TaskSpec, { startedBy = "model", after = [], ranAt }: StartOptions = {}): Starting {
    const spec = startedBy === "user" ? { ...asked, isForUser: true } : asked;
    this.check(spec);
    checkRoom(this.#activeCount, this.#context.settings);
    const planner = async (): Promise<Plan> => {
      const plan = await this.#context.host.plan(spec);
      const why = ranAt && placeChange(ranAt.location, plan);
      if (!why) return plan;
      dropPlan(this.#context, plan);
      throw new Error(`It ${why}.`);
    };
    return this.#begin(spec, planner, this.#folder.createNumbered(), after, (task) =>
      this.#supervised.list(task, task.id, UNREAD, startedBy),
    );
  }

  /** Starts a task again with the same name, options and watch. One that is running keeps its room under `maxTasks`. */
  async restart(old: Task, options: RestartOptions): Promise<Restart> {
    const isForUser = options.by === "user" || old.facts.isUsers;
    const spec = { ...old.spec, name: old.name, ...(isForUser && { isForUser }) };
    checkNameIsFree(this.#context.tasks, spec, old);
    if (!old.execution) checkNoCycle(this.#context.tasks, spec);
    if (hasEnded(old.state)) checkRoom(this.#activeCount, this.#context.settings);
    this.#folder.checkWritable();
    // What it was to start after has been met, unless it never ran.
    const after = (old.execution ? [] : (spec.after ?? [])).flatMap((name) => {
      const task = this.#context.tasks.get(name);
      return task ? { name, task: Promise.resolve(task) } : [];
    });
    return restart(this.#context, old, spec, options, (plan) => {
      checkNameIsFree(this.#context.tasks, spec);
      const { watch } = this.#context.reads.bookmark(old);
      const bookmark = watch ? { ...UNREAD, watch, watchFrom: 0 } : UNREAD;
      return this.#begin(
        spec,
        () => plan,
        this.#folder.createNumbered(),
        after,
        (task) => this.#supervised.list(task, task.id, bookmark, options.by),
      );
    });
  }

  /** Runs a foreground command, a task that is not listed, until it ends or is promoted. What runs on is listed. */
  async run(spec: TaskSpec, plan: Plan, options: ForegroundOptions = {}): Promise<ForegroundRun> {
    let newLog: NewLog;
    try {
      newLog = this.#folder.createForeground();
    } catch (error) {
      dropPlan(this.#context, plan);
      throw error;
    }
    const { task, launched } = this.#begin(spec, () => plan, newLog, options.after ?? []);
    const list = (offset: number, by?: Promoter): Promise<void> =>
      this.#promote(task, { offset, skip: 0 }, by, options.startedBy);
    return followForeground(this.#context, { task, launched }, options, list).finally(() => this.discard(task));
  }

  /** Lists a foreground command, of whose output the model has all up to `cursor`, and of whose end it knows. */
  async #promote(task: Task, cursor: Cursor, by?: Promoter, startedBy?: Listing["startedBy"]): Promise<void> {
    const toldAt = hasEnded(task.state) ? this.#context.clock.now() : undefined;
    const { idling } = task.state;
    if (by === "idle" && idling !== "has tested")
      task.spec = { ...task.spec, [idling === "listens" ? "server" : "watcher"]: true };
    // A result holds a short output whole, and the end of any.
    const seen =
      startedBy === "user"
        ? {}
        : { shownTo: cursor.offset, wholeTo: cursor.offset <= SHORT_OUTPUT_BYTES ? cursor.offset : 0 };
    this.#supervised.list(task, this.#folder.number(task.log), { cursor, toldAt, ...seen }, startedBy);
    if (by) debugTask(this.#context, task, "promote", { by, elapsedMs: task.runtimeMs });
    await this.#context.reads.markRead(task, cursor, true);
  }

  /** Deletes the log of a command that was never listed. */
  discard(task: Task): void {
    try {
      if (!task.isListed) this.#folder.discard(task);
    } catch (error) {
      this.#context.logError("discard", error);
    }
  }

  /** Resolves once every start that is under way has been listed, or has failed. */
  async startsSettled(): Promise<void> {
    await Promise.allSettled(this.#launches.keys());
  }

  #begin(
    spec: TaskSpec,
    planner: Planner,
    newLog: NewLog,
    after: readonly Dependency[],
    list?: (task: Task) => void,
  ): Starting {
    const task = new Task(newLog.id, spec, newLog.log, this.#context.clock);
    task.dependencies = after;
    const attempt = async (): Promise<void> => {
      // Planned now even if it must wait, since planning needs a context of Pi's that `/reload` would end.
      const plan = await planner();
      const options = { plan, fd: newLog.fd, isForeground: !list };
      if (after.length > 0 && !this.#context.isClosed)
        guarded(launchAfter(this.#context, task, after, options), "after", this.#context.logError);
      else await launch(this.#context, task, options);
      list?.(task);
    };
    const launched = attempt()
      .catch((error) => {
        task.dispatch({ type: "launchFailed", detail: messageOf(error), at: this.#context.clock.now() });
        this.discard(task);
        throw error;
      })
      .finally(() => this.#launches.delete(launched));
    this.#launches.set(launched, list ? "task" : "foreground");
    this.#supervised.add(task);
    return { task, launched };
  }
}
