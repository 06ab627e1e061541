import { BehaviorSubject, first, type Observable } from "rxjs";
import { FILE_CLOCK_MS } from "../../streams/time.ts";
import type { Action, ChangeFinder, SessionContext } from "../context.ts";
import { type Change, owesLook, REACTION_MS, worksUnannounced } from "../task/freshness.ts";
import { mayReload } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import { type Circumstances, FileHistory } from "./file-history.ts";
import { findImporters } from "./importers.ts";
import { type ProjectFiles, readProjectFiles } from "./project-files.ts";

const MOST_ACTIONS = 100;
/** A tool writes its output about when it prints. */
const OUTPUT_MS = 300;
/** A project that could not be read in good time is left alone for this long. */
const GIVE_UP_MS = 60_000;

export type ReadFiles = typeof readProjectFiles;

interface Follower {
  readonly history: FileHistory;
  readonly seen: WeakSet<Action>;
  lastLook: Promise<void>;
}

/** Tells each watcher and server which files have changed, when, and whether that was the model's doing. */
export class Changes implements ChangeFinder {
  readonly actions: Observable<readonly Action[]>;
  readonly #actions = new BehaviorSubject<readonly Action[]>([]);
  readonly #underWay = new Map<string, Action>();
  readonly #context: SessionContext;
  readonly #readFiles: ReadFiles;
  readonly #followers = new WeakMap<Task, Follower>();
  readonly #gaveUpAt = new Map<string, number>();

  constructor(context: SessionContext, readFiles: ReadFiles = readProjectFiles) {
    this.#context = context;
    this.#readFiles = readFiles;
    this.actions = this.#actions.asObservable();
  }

  get newest(): Action | undefined {
    return this.#actions.value.at(-1);
  }

  /** The action may go ahead once this resolves. */
  async begin(callId: string, what: Pick<Action, "path" | "spec">): Promise<void> {
    const { tasks, clock } = this.#context;
    const logSizes = new Map(
      tasks.all.filter(({ state }) => state.isLogOpen).map((task) => [task, task.log.written()]),
    );
    const action = { ...what, beganAt: clock.now(), logSizes };
    this.#underWay.set(callId, action);
    this.#actions.next([...this.#actions.value.slice(-MOST_ACTIONS), action]);
    // It may write over the only trace of the save that such a watcher is working on.
    await Promise.all(
      this.#watchers()
        .filter(({ state }) => worksUnannounced(state))
        .map((task) => this.look(task)),
    );
  }

  /** `wasRefused`: it is sure to have changed nothing. */
  end(callId: string, wasRefused = false): void {
    const action = this.#underWay.get(callId);
    if (!action) return;
    this.#underWay.delete(callId);
    if (!wasRefused) for (const task of this.#watchers()) task.dispatch({ type: "mayHaveChanged" });
    const ended = wasRefused ? [] : [{ ...action, endedAt: this.#context.clock.now() }];
    this.#actions.next(this.#actions.value.flatMap((other) => (other === action ? ended : other)));
  }

  /** The run is over, and Pi has not said how some edits went. */
  endAll(): void {
    for (const callId of this.#underWay.keys()) this.end(callId);
  }

  done(counts: (action: Action) => boolean = () => true): Observable<unknown> {
    return this.actions.pipe(
      first((actions) => !actions.some((action) => action.endedAt === undefined && counts(action))),
    );
  }

  look(task: Task): Promise<void> {
    if (!mayReload(task.spec) || task.state.phase !== "running") return Promise.resolve();
    const { startedAt } = task.state;
    const follower = this.#followers.get(task) ?? {
      history: new FileHistory(startedAt),
      seen: new WeakSet(),
      lastLook: Promise.resolve(),
    };
    this.#followers.set(task, follower);
    follower.lastLook = follower.lastLook
      .then(() => this.#look(task, follower))
      // A round or an action may have ended meanwhile.
      .then(() => (owesLook(task.state.freshness) ? this.#look(task, follower) : undefined))
      .catch((error) => this.#context.logError("changes", error));
    return follower.lastLook;
  }

  async isModelsDoing(task: Task, time: number): Promise<boolean> {
    const isRecent = (at: number): boolean => at + REACTION_MS >= time;
    const action = this.#actions.value.findLast(({ endedAt }) => isRecent(endedAt ?? time));
    await this.look(task);
    const { lastChange } = task.state.freshness;
    return action !== undefined && !(lastChange?.by === "other" && isRecent(lastChange.to));
  }

  #watchers(): Task[] {
    return this.#context.tasks.known.filter(({ spec, state }) => mayReload(spec) && state.phase === "running");
  }

  async #look(task: Task, { history, seen }: Follower): Promise<void> {
    const { clock } = this.#context;
    const [from, { looksOwed, unwatched }] = [clock.now(), task.state.freshness];
    const unseen = this.#actions.value.filter(
      (action) => !seen.has(action) && (action.endedAt ?? from) > task.state.startedAt,
    );
    for (const action of unseen) if (action.endedAt !== undefined) seen.add(action);
    for (const path of unwatched) history.ignore(path);
    const files = await this.#read(task);
    const found = files
      ? await history.changesIn(files, from, clock.now(), (at, path) => this.#circumstances(at, path))
      : [];
    // Where the files cannot tell, whatever the model did counts as a change.
    const assumed = unseen
      .filter(({ path, endedAt }) => (path ? endedAt !== undefined && !files?.has(path) : !files))
      .map(
        ({ path, beganAt, endedAt = clock.now() }): Change => ({
          from: beganAt,
          to: endedAt,
          by: path ? "edit" : "command",
          path,
        }),
      );
    const deleted = task.state.freshness.changes.flatMap(({ path, isDeleted, isPassedOver }) =>
      path && isDeleted && isPassedOver && task.facts.standing.reloads ? path : [],
    );
    const importers = files && (await findImporters(task.spec.cwd, deleted, files));
    task.dispatch({ type: "looked", changes: [...found, ...assumed], looksOwed, isBlind: !files, importers });
  }

  async #read({ spec: { cwd }, location }: Task): Promise<ProjectFiles | undefined> {
    const { clock } = this.#context;
    if (location || clock.now() - (this.#gaveUpAt.get(cwd) ?? -GIVE_UP_MS) < GIVE_UP_MS) return undefined;
    const edited = this.#actions.value.flatMap(({ path }) => path ?? []);
    return this.#readFiles(cwd, edited).catch(() => void this.#gaveUpAt.set(cwd, clock.now()));
  }

  #circumstances(at: number, path: string): Circumstances {
    const during = this.#actions.value.filter(
      ({ beganAt, endedAt = at }) => beganAt - FILE_CLOCK_MS <= at && at <= endedAt,
    );
    const by = during.some((action) => action.path === path)
      ? "edit"
      : during.some(({ spec }) => spec)
        ? "command"
        : "other";
    const runs = this.#watchers().map(({ state: { round, openRound, startedAt } }): Circumstances["run"] => {
      if (at >= startedAt && (!round || (round.number === 1 && at <= round.endedAt + OUTPUT_MS))) return "first";
      const hasWorked =
        round && at >= (round.announcedAt ?? round.firstOutputAt - OUTPUT_MS) && at <= round.endedAt + OUTPUT_MS;
      return hasWorked || at >= (openRound?.firstOutputAt ?? Number.POSITIVE_INFINITY) ? "later" : undefined;
    });
    return { by, run: runs.find(Boolean) };
  }
}
