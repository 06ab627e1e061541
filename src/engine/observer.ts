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
  takeUntil,
  takeWhile,
  toArray,
} from "rxjs";
import { NOTHING_TO_STOP, STOPPED, type StopReport } from "../process/execution.ts";
import { currentPlatform } from "../process/platform/index.ts";
import { messageOf } from "../streams/errors.ts";
import { quietScheduler } from "../streams/quiet-scheduler.ts";
import { FOLLOW_MS, pollUntil, SIZE_MS } from "../streams/time.ts";
import { clockOf } from "./clock.ts";
import type { KillResult } from "./stopping/stop.ts";
import { ownersOf, sessionFolder, sessionIdOf, stateRoot } from "./store/folders.ts";
import { JOURNAL_FILE, readJournal, type TaskEntries } from "./store/journal/format.ts";
import { isKillRequested, requestKill } from "./store/journal/kill-requests.ts";
import { taskFromJournal } from "./store/journal/recall.ts";
import { listPool, type Pool, READS_AT_ONCE, taskFromPool } from "./store/pool.ts";
import { sessionFolders } from "./store/records.ts";
import { NO_PROCESS, type Reader, replayEnd } from "./store/stored-task.ts";
import type { TaskFacts } from "./task/facts.ts";
import { inspect } from "./task/inspect.ts";
import type { Task } from "./task/task.ts";
import { measureUsage } from "./task/usage.ts";

/** A Pi that has not taken a kill request after this long is suspended or stuck. */
const PICK_UP_MS = 2000;
/** Beyond the grace. A remote host has 15 s to answer. */
const KILL_MARGIN_MS = 20_000;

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

  async inspect(task: Task): Promise<void> {
    await Promise.all([inspect(task), measureUsage(task)]);
  }

  /** The task now and whenever it may have changed, up to the first look at which `isFinal`. */
  follow(first: Task, isFinal: (facts: TaskFacts) => boolean): Observable<TaskFacts> {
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
      map((task = first) => task.facts),
      takeWhile((facts) => !isFinal(facts), true),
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
    const facts = await lastValueFrom(looks.pipe(takeUntil(clock.after(graceMs + KILL_MARGIN_MS))));
    return facts.isAlive ? { facts, result: { isGone: false, error: "it has not ended" } } : done(facts, report);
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
    const looks = clock.every(FOLLOW_MS).pipe(takeUntil(clock.after(PICK_UP_MS)));
    return firstValueFrom(looks.pipe(pollUntil(async () => !isKillRequested(root, task))), { defaultValue: false });
  }
}
