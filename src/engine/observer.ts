import { statSync } from "node:fs";
import { join } from "node:path";
import {
  exhaustMap,
  firstValueFrom,
  from,
  lastValueFrom,
  map,
  mergeMap,
  type Observable,
  startWith,
  take,
  takeUntil,
  takeWhile,
  toArray,
} from "rxjs";
import { NOTHING_TO_STOP, STOPPED, type StopReport } from "../process/execution.ts";
import { currentPlatform } from "../process/platform/index.ts";
import { messageOf } from "../streams/errors.ts";
import { quietScheduler } from "../streams/quiet-scheduler.ts";
import { pollUntil, SIZE_MS } from "../streams/time.ts";
import { clockOf } from "./clock.ts";
import type { KillResult } from "./stopping/stop.ts";
import { ownersOf, sessionFolder, sessionIdOf, stateRoot } from "./store/folders.ts";
import { JOURNAL_FILE, readJournal, type TaskEntries } from "./store/journal/format.ts";
import { isKillRequested, requestKill } from "./store/journal/kill-requests.ts";
import { taskFromJournal } from "./store/journal/recall.ts";
import { type Answer, ask, holdsWithin } from "./store/journal/requests.ts";
import { readStanding, type StoredStanding } from "./store/journal/standing-file.ts";
import { listPool, type Pool, READS_AT_ONCE, taskFromPool } from "./store/pool.ts";
import { sessionFolders } from "./store/records.ts";
import { NO_PROCESS, type Reader, replayEnd } from "./store/stored-task.ts";
import type { TaskFacts } from "./task/facts.ts";
import { inspect } from "./task/inspect.ts";
import { gateOf } from "./task/standing.ts";
import type { Task } from "./task/task.ts";
import { measureUsage } from "./task/usage.ts";

/** A Pi that has not taken a kill request after this long is suspended or stuck. */
const PICK_UP_MS = 2000;
/** Beyond the grace. A remote host has 15 s to answer. */
const KILL_MARGIN_MS = 20_000;
const PATIENCE = { pickUpMs: 5000, answerMs: 30_000 };
const NO_ANSWER: Answer = { is: "unknown", words: "no Pi answers for it" };
/** From the end of a task to the start of the one that a restart puts in its place. */
const RESTART_MS = 2000;

/** Sees and stops the tasks of every session from outside, through their files. It needs no Pi. */
export class Observer {
  readonly #reader: Reader;

  constructor(root = stateRoot(), platform = currentPlatform(() => {})) {
    // It belongs to no session, so it reads each kill with the reason that was given.
    this.#reader = { root, platform, clock: clockOf(quietScheduler), sessionId: "" };
  }

  /** The detached tasks and those of open sessions or, with `withClosed`, of all. `problems` names what was skipped. */
  async survey(withClosed: boolean): Promise<Pool> {
    const { root } = this.#reader;
    const problems: string[] = [];
    const read = (folder: string): Promise<Task[]> =>
      this.#inSession(folder, withClosed).catch((error) => {
        problems.push(messageOf(error));
        return [];
      });
    const journalled = await lastValueFrom(
      from(await sessionFolders(root)).pipe(mergeMap(read, READS_AT_ONCE), toArray()),
    );
    // A task that has moved to another session, or was adopted, is in two journals. It goes by its newest id.
    const isLater = ({ facts: { stored: a } }: Task, { facts: { stored: b } }: Task): number =>
      Number(a?.isCurrent) - Number(b?.isCurrent) || Number(a?.listedAt) - Number(b?.listedAt);
    const inOrder = journalled.flat().sort(isLater);
    const newest = [...new Map(inOrder.map((task) => [task.log.nonce, task])).values()];
    const followers = new Map(
      newest.filter(({ facts }) => facts.stored?.isCurrent).map(({ facts }) => [facts.poolId, facts]),
    );
    const pool = await listPool(root, (poolId) => taskFromPool(this.#reader, poolId, followers.get(poolId)));
    const detached = new Set(pool.tasks.map(({ log }) => log.nonce));
    const attached = newest.filter(({ poolId, log }) => !poolId && !detached.has(log.nonce));
    return { tasks: [...attached, ...pool.tasks], problems: [...problems, ...pool.problems] };
  }

  /** Looks at a task's processes, and gives its standing if a Pi knows that. */
  async inspect(task: Task): Promise<StoredStanding | undefined> {
    const written = task.facts.hasEnded ? undefined : await readStanding(task);
    const { restarts, crashCode } = written ?? {};
    if (restarts) task.dispatch({ type: "respawned", restarts, logOffset: 0, at: task.facts.startedAt });
    if (crashCode) task.dispatch({ type: "crashed", code: crashCode });
    const [standing] = await Promise.all([this.#checked(task, written), inspect(task), measureUsage(task)]);
    return standing;
  }

  /** Whether a task is ready or green, for the files as they are now. A job is once it has succeeded. */
  async readiness(task: Task): Promise<Answer> {
    const gate = gateOf(task.spec, task.state);
    if (gate === "open" || gate === "shut") return { is: gate === "open" ? "yes" : "no" };
    if (gate === "start" || gate === "end") return { is: "not yet" };
    return (await ask(this.#reader, task, "ready", PATIENCE)) ?? NO_ANSWER;
  }

  /** Has the task's Pi restart it for the person. */
  async restart(task: Task): Promise<Answer> {
    const { stored } = task.facts;
    if (!stored?.isCurrent) return { is: "no", words: "its session is not open in any Pi" };
    const patience = { ...PATIENCE, answerMs: stored.graceMs + PATIENCE.answerMs };
    return (await ask(this.#reader, task, "restart", patience)) ?? NO_ANSWER;
  }

  /** The task that takes the place of one that was killed, as in a restart, if one does within a moment. */
  async successor({ facts: old }: Task): Promise<Task | undefined> {
    if (old.killReason !== "killed by agent" && old.killReason !== "killed by user") return undefined;
    const keyOf = ({ project, name, spec }: TaskFacts): string => `${project}\0${name?.toLowerCase() ?? spec.command}`;
    const follows = ({ facts }: Task): boolean =>
      keyOf(facts) === keyOf(old) && facts.startedAt > old.startedAt && facts.startedAt >= Math.floor(old.endedAt ?? 0);
    const { clock } = this.#reader;
    const looks = clock.every(SIZE_MS).pipe(take(RESTART_MS / SIZE_MS), startWith(0));
    const found = looks.pipe(pollUntil(async () => (await this.survey(false)).tasks.find(follows)));
    return firstValueFrom(found, { defaultValue: undefined });
  }

  /** The task as its files have it now. */
  latest(task: Task): Promise<Task> {
    return firstValueFrom(this.follow(task, () => true));
  }

  /** The task now and whenever it may have changed, up to the first look at which `isFinal`. */
  follow(first: Task, isFinal: (facts: TaskFacts) => boolean): Observable<Task> {
    const { root, clock } = this.#reader;
    const { sessionId } = first.facts;
    const folder = sessionFolder(root, sessionId);
    let [entries, sizeRead]: [TaskEntries?, number?] = [];
    const look = async (): Promise<Task | undefined> => {
      const size = statSync(join(folder, JOURNAL_FILE), { throwIfNoEntry: false })?.size;
      if (!first.poolId && size !== sizeRead) {
        entries = (await readJournal(folder)).find(({ start }) => start.nonce === first.log.nonce) ?? entries;
        sizeRead = size;
      }
      // A detached task that had to wait has its own record from its start on.
      const poolId = first.poolId ?? entries?.start.poolId;
      if (poolId) return taskFromPool(this.#reader, poolId, first.facts);
      return entries && taskFromJournal(this.#reader, sessionId, entries, true);
    };
    return clock.every(SIZE_MS).pipe(
      startWith(0),
      exhaustMap(look),
      map((task = first) => task),
      takeWhile(({ facts }) => !isFinal(facts), true),
    );
  }

  /** Kills a task for the person. Gives the task as it stands afterwards. */
  async kill(task: Task): Promise<{ facts: TaskFacts; result: KillResult }> {
    const { root, clock } = this.#reader;
    const { poolId, isAlive, hasEnded, stored } = task.facts;
    const [wasRunning, graceMs] = [!hasEnded, stored?.graceMs ?? 0];
    const execution = task.execution === NO_PROCESS ? undefined : task.execution;
    const request = { signal: "SIGTERM", graceMs, daemons: true } as const;
    const done = (facts: TaskFacts, report: StopReport) => ({
      facts,
      result: { isGone: report.survivors.length === 0, wasRunning, report },
    });
    let report = isAlive ? STOPPED : NOTHING_TO_STOP;
    if (poolId && execution)
      report = await execution.stop({ ...request, reason: wasRunning ? "killed by user" : undefined });
    else if (isAlive && !(await this.#isTakenUp(task))) {
      if (!execution)
        return {
          facts: task.facts,
          result: { isGone: false, error: "its Pi does not answer, and will kill it when it does" },
        };
      requestKill(root, task, true);
      report = await execution.stop(request);
      // Its Pi records the end once it wakes.
      if (report.survivors.length === 0)
        replayEnd(task, { outcome: { kind: "killed", reason: "killed by user" }, at: clock.now() });
      return done(task.facts, report);
    }
    const looks = this.follow(task, (facts) => !facts.isAlive);
    const { facts } = await lastValueFrom(looks.pipe(takeUntil(clock.after(graceMs + KILL_MARGIN_MS))));
    return facts.isAlive ? { facts, result: { isGone: false, error: "it has not ended" } } : done(facts, report);
  }

  /** Only a look at the files can say that a verdict still holds, and only the task's Pi can make one. */
  async #checked(task: Task, written: StoredStanding | undefined): Promise<StoredStanding | undefined> {
    if (!written?.round) return written;
    const looked = await ask(this.#reader, task, "look", { pickUpMs: 1000, answerMs: 3000 }).catch(() => undefined);
    const words = `${written.words} (its Pi does not answer)`;
    return looked?.standing ?? { ...written, words, round: { ...written.round, fresh: false } };
  }

  async #inSession(folder: string, withClosed: boolean): Promise<Task[]> {
    const isCurrent = ownersOf(folder).length > 0;
    const journal = isCurrent || withClosed ? await readJournal(folder) : [];
    return Promise.all(
      journal.map((entries) => taskFromJournal(this.#reader, sessionIdOf(folder), entries, isCurrent)),
    );
  }

  /** Asks the task's Pi to kill it, and says whether that Pi took the request. */
  #isTakenUp(task: Task): Promise<boolean> {
    const { root, clock } = this.#reader;
    requestKill(root, task);
    return holdsWithin(clock, PICK_UP_MS, () => !isKillRequested(root, task));
  }
}
