import { statSync } from "node:fs";
import { join } from "node:path";
import {
  concatMap,
  distinctUntilChanged,
  exhaustMap,
  filter,
  firstValueFrom,
  from,
  lastValueFrom,
  map,
  mergeMap,
  type Observable,
  of,
  race,
  type SchedulerLike,
  startWith,
  take,
  takeUntil,
  takeWhile,
  toArray,
} from "rxjs";
import { type Execution, NOTHING_TO_STOP, STOPPED, type StopReport } from "../../../process/execution.ts";
import type { Platform } from "../../../process/platform/platform.ts";
import { messageOf } from "../../../streams/errors.ts";
import { FOLLOW_MS, SIZE_MS } from "../../../streams/time.ts";
import { type Clock, clockOf } from "../../clock.ts";
import type { KillResult } from "../../stopping/kill.ts";
import { hasEnded, isAlive } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import { ownersOf, sessionFolder, sessionIdOf } from "../folders.ts";
import { followRecord, listPool, type PoolEntry, poolEntry, READS_AT_ONCE } from "../pool.ts";
import { projectOf, sessionFolders } from "../records.ts";
import { JOURNAL_FILE, type Recorded, readJournal } from "./format.ts";
import { isKillRequested, requestKill } from "./kill-requests.ts";
import { ownerLives, snapshotOf, taskFrom, taskFromEntry } from "./recall.ts";

/** A Pi that has not taken a kill request after this long is suspended or stuck. */
const PICK_UP_MS = 2000;
/** Beyond the grace. A remote host has 15 s to answer. */
const KILL_MARGIN_MS = 20_000;

type Source = { readonly recorded: Recorded } | { readonly entry: PoolEntry };

/** A task of some Pi, as it stood when it was looked at. */
export interface Sighting {
  readonly task: Task;
  readonly sessionId: string;
  /** The folder that its session works in. */
  readonly project: string;
  /** It is detached, or its session is open in a Pi. */
  readonly isCurrent: boolean;
  readonly source: Source;
}

/** Sees and stops the tasks of every session from outside, through their files. It needs no Pi. */
export class Observer {
  readonly root: string;
  readonly platform: Platform;
  readonly clock: Clock;
  /** It belongs to no session, so it reads each kill with the reason that was given. */
  readonly sessionId = "";

  constructor(root: string, platform: Platform, scheduler: SchedulerLike) {
    this.root = root;
    this.platform = platform;
    this.clock = clockOf(scheduler);
  }

  /** The detached tasks and those of open sessions or, with `withClosed`, of all. `problems` names what was skipped. */
  async survey(withClosed: boolean): Promise<{ sightings: Sighting[]; problems: string[] }> {
    const problems: string[] = [];
    const read = (folder: string): Promise<Sighting[]> =>
      this.#inSession(folder, withClosed).catch((error) => {
        problems.push(messageOf(error));
        return [];
      });
    const all = from(await sessionFolders(this.root)).pipe(mergeMap(read, READS_AT_ONCE), toArray());
    const [journalled, pool] = await Promise.all([lastValueFrom(all), listPool(this, new Set())]);
    // A task that has moved to another session, or was adopted, is in two journals. It goes by its newest id.
    const listedAt = ({ source }: Sighting): number => ("recorded" in source ? source.recorded.start.at : 0);
    const inOrder = journalled.flat().sort((a, b) => +a.isCurrent - +b.isCurrent || listedAt(a) - listedAt(b));
    const byNonce = new Map(inOrder.map((sighting) => [sighting.task.log.nonce, sighting]));
    const detached = pool.entries.map((entry) => {
      const follower = byNonce.get(entry.record.nonce);
      byNonce.delete(entry.record.nonce);
      return this.#inPool(entry, follower?.isCurrent ? follower : undefined);
    });
    const attached = [...byNonce.values()].filter(({ task }) => !task.poolId);
    return { sightings: [...attached, ...detached], problems: [...problems, ...pool.problems] };
  }

  /** The task now and whenever it may have changed, up to the first look at which `isFinal`. */
  follow(sighting: Sighting, isFinal: (task: Task) => boolean): Observable<Task> {
    const { source } = sighting;
    const ticks = this.clock.every(SIZE_MS).pipe(startWith(0));
    const looks =
      "entry" in source
        ? ticks.pipe(exhaustMap(async () => this.#inPool(await poolEntry(this, source.entry.record), sighting).task))
        : this.#followJournal(sighting, source.recorded, ticks);
    return looks.pipe(takeWhile((task) => !isFinal(task), true));
  }

  /** Looks up the ports that a running task listens on, and records them in its state. */
  async findPorts(sighting: Sighting): Promise<void> {
    const listeners = isAlive(sighting.task.state) ? await this.#processesOf(sighting)?.listeners() : undefined;
    sighting.task.dispatch({ type: "inspected", ports: listeners?.map(({ port }) => port) ?? [] });
  }

  /** Kills a task for the person. Gives the task as it stands afterwards. */
  async kill(sighting: Sighting): Promise<{ task: Task; result: KillResult }> {
    const { source, task: before } = sighting;
    const graceMs = "entry" in source ? source.entry.record.graceMs : source.recorded.start.graceMs;
    const wasRunning = !hasEnded(before.state);
    const stop = async (reason?: "killed by user"): Promise<StopReport | undefined> =>
      this.#processesOf(sighting)?.stop({ signal: "SIGTERM", graceMs, daemons: true, reason });
    let report: StopReport | undefined = NOTHING_TO_STOP;

    if ("entry" in source) report = await stop(wasRunning ? "killed by user" : undefined);
    else if (isAlive(before.state) && (await this.#isTakenUp(sighting))) report = STOPPED;
    else if (isAlive(before.state)) {
      if (source.recorded.process) requestKill(this.root, before, true);
      report = await stop();
      if (!report)
        return {
          task: before,
          result: { isGone: false, error: "its Pi does not answer, and will kill it when it does" },
        };
      // Its Pi records the end once it wakes.
      const end = { outcome: { kind: "killed", reason: "killed by user" }, at: this.clock.now() } as const;
      const isGone = report.survivors.length === 0;
      const stopped = isGone && wasRunning && taskFrom(this, { ...(await snapshotOf(this, source.recorded)), end });
      return { task: stopped || before, result: { isGone, wasRunning, report } };
    }
    const looks = this.follow(sighting, ({ state }) => !isAlive(state));
    const task = await lastValueFrom(looks.pipe(takeUntil(this.clock.after(graceMs + KILL_MARGIN_MS))));
    if (!report || isAlive(task.state)) return { task, result: { isGone: false, error: "it has not ended" } };
    return { task, result: { isGone: report.survivors.length === 0, wasRunning, report } };
  }

  async #inSession(folder: string, withClosed: boolean): Promise<Sighting[]> {
    const isCurrent = ownersOf(folder).length > 0;
    const sight = async (recorded: Recorded): Promise<Sighting> => ({
      task: taskFrom(this, await snapshotOf(this, recorded)),
      sessionId: sessionIdOf(folder),
      project: recorded.start.project,
      isCurrent,
      source: { recorded },
    });
    return isCurrent || withClosed ? Promise.all((await readJournal(folder)).map(sight)) : [];
  }

  /** `follower` is the same task in an open session, whose id it then goes by. */
  #inPool(entry: PoolEntry, follower?: Sighting): Sighting {
    const { record } = entry;
    return {
      task: taskFromEntry(this, entry, follower?.task.id),
      sessionId: follower?.sessionId ?? record.sessionId,
      project: projectOf(record),
      isCurrent: true,
      source: { entry },
    };
  }

  /** The journal is read again only when it has grown, or its Pi has died. */
  #followJournal({ sessionId }: Sighting, first: Recorded, ticks: Observable<unknown>): Observable<Task> {
    const folder = sessionFolder(this.root, sessionId);
    const sizeNow = (): number | undefined => statSync(join(folder, JOURNAL_FILE), { throwIfNoEntry: false })?.size;
    return ticks.pipe(
      exhaustMap(async () => `${await ownerLives(this, first)} ${sizeNow()}`),
      distinctUntilChanged(),
      concatMap(async () => {
        const recorded = (await readJournal(folder)).find(({ start }) => start.nonce === first.start.nonce) ?? first;
        const snapshot = await snapshotOf(this, recorded);
        const { poolId } = recorded.start;
        // A detached task that had to wait has its own record from its start on.
        const entry =
          poolId && (await listPool(this, new Set())).entries.find(({ record }) => record.poolId === poolId);
        return entry ? this.#inPool(entry) : taskFrom(this, snapshot);
      }),
      concatMap((found) => ("source" in found ? this.follow(found, ({ state }) => hasEnded(state)) : of(found))),
    );
  }

  /** Asks the task's Pi to kill it, and says whether that Pi took the request. */
  #isTakenUp({ task }: Sighting): Promise<boolean> {
    requestKill(this.root, task);
    const taken = this.clock.every(FOLLOW_MS).pipe(
      map(() => !isKillRequested(this.root, task)),
      filter(Boolean),
      take(1),
    );
    return firstValueFrom(race(taken, this.clock.after(PICK_UP_MS).pipe(map(() => false))));
  }

  /** A local task's processes, found by a pid and its start, so that a reused pid is never taken for them. */
  #processesOf({ source, task, sessionId }: Sighting): Execution | undefined {
    if ("entry" in source) return followRecord(this, source.entry.record);
    const { nonce } = task.log;
    const { process, start } = source.recorded;
    const place = { folder: sessionFolder(this.root, sessionId), sessionId };
    return process && this.platform.followDetached({ ...process.process, ...place, nonce, graceMs: start.graceMs });
  }
}
