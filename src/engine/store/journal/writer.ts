import { appendFileSync, existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import type { MonoTypeOperatorFunction } from "rxjs";
import {
  catchError,
  concatMap,
  defer,
  distinctUntilChanged,
  distinctUntilKeyChanged,
  EMPTY,
  filter,
  ignoreElements,
  map,
  merge,
  mergeMap,
  type Observable,
  of,
  race,
  retry,
  shareReplay,
  switchMap,
  takeUntil,
  tap,
  throwError,
} from "rxjs";
import type { ProcessIdentity } from "../../../process/platform/platform.ts";
import { isDiskFull } from "../../../streams/errors.ts";
import { SIZE_MS } from "../../../streams/time.ts";
import { bookmarkOf } from "../../attention/bookmarks.ts";
import type { SessionContext } from "../../context.ts";
import { toldOfEnd } from "../../supervision.ts";
import type { TaskFacts } from "../../task/facts.ts";
import { becomesReady, isInteractive } from "../../task/spec.ts";
import { hasEnded, hasExited } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import { sessionFolder } from "../folders.ts";
import { storedSpec } from "../records.ts";
import { type Entry, JOURNAL_FILE, JOURNAL_VERSION, type StartEntry } from "./format.ts";
import { remember } from "./services.ts";
import { keepStanding } from "./standing-file.ts";

/** An entry as it is known at once. Finding out who this process is may take a moment. */
type Draft = Exclude<Entry, StartEntry> | Omit<StartEntry, "owner">;

const version = JOURNAL_VERSION;
const STAYS_UP_MS = 1000;
const DISK_FULL_RETRY_MS = 1000;

/** Logs an error and completes, so that the rest of the journal goes on. */
const logged = <T>({ logError }: SessionContext, where: string): MonoTypeOperatorFunction<T> =>
  catchError((error) => {
    logError(where, error);
    return EMPTY;
  });

function specToStore({ tasks }: SessionContext, task: Task): StartEntry["spec"] {
  // Dependencies are stored by name, since a later session gives them other ids.
  const named = task.spec.after?.map((other) => tasks.get(other)?.name ?? other);
  // Jobs are not remembered, so the services behind them are added.
  const after = named && [...new Set([...named, ...(task.state.needs ?? [])])];
  return storedSpec({ ...task.spec, name: task.name, after });
}

/** Remembers a named service once it has come up, unless it ends by itself at once, as a typo or a one-off does. */
function remembering(engine: SessionContext, task: Task): Observable<never> {
  const { root, project, sessionId, clock } = engine;
  const { name, spec, isService } = task.facts;
  // A task that was kept or adopted is remembered already, and perhaps for another folder.
  const isOwn = dirname(task.log.path) === sessionFolder(root, sessionId);
  // Only a stack has env files, and what it declares needs no remembering.
  if (!name || !isService || !isOwn || isInteractive(spec) || spec.envFile) return EMPTY;
  const isUp = ({ hasRun, standing }: TaskFacts): boolean =>
    becomesReady(spec) ? standing.isReady || (!spec.server && standing.round !== undefined) : hasRun;
  const isOver = task.when(({ phase, isAbandoned }) => phase !== "running" || isAbandoned === true);
  return task
    .when(() => isUp(task.facts))
    .pipe(
      concatMap(() => race(clock.after(STAYS_UP_MS), isOver)),
      filter(() => !hasExited(task.state) || task.facts.killReason !== undefined),
      tap(() => {
        const { startedAt: at, location } = task.facts;
        remember(root, project, { at, name, spec: specToStore(engine, task), location });
      }),
      ignoreElements(),
    );
}

function starts(engine: SessionContext, task: Task, id: string): Observable<Draft> {
  const { root, project, settings, clock } = engine;
  const entry = (): Draft => ({
    version,
    type: "start",
    id,
    at: clock.now(),
    startedAt: task.state.startedAt,
    project,
    nonce: task.log.nonce,
    log: relative(root, task.log.path).replaceAll(sep, "/"),
    spec: specToStore(engine, task),
    startedBy: task.state.listing?.startedBy ?? "model",
    graceMs: settings.killGraceSeconds * 1000,
    isWaiting: task.state.phase === "waiting" || undefined,
    location: task.location,
    poolId: task.poolId,
    assignedPort: task.facts.assignedPort,
  });
  return merge(of(0), task.state.phase === "waiting" ? task.launched : EMPTY).pipe(map(entry));
}

/** Records each run's process once it has run for 250 ms, so that `pi-bg` can reach it while Pi is suspended. */
function processes({ clock, platform }: SessionContext, task: Task, id: string): Observable<Draft> {
  return task.launched.pipe(
    concatMap((execution) =>
      task.states.pipe(
        distinctUntilKeyChanged("rerun"),
        map(() => execution),
      ),
    ),
    switchMap(({ pid }) =>
      pid === undefined || task.location || task.poolId
        ? EMPTY
        : clock.after(SIZE_MS).pipe(concatMap(() => platform.identify(pid))),
    ),
    takeUntil(task.when(hasExited)),
    filter((found) => found !== undefined),
    map(({ pid, start }): Draft => ({ version, type: "process", id, at: clock.now(), process: { pid, start } })),
  );
}

function ends({ clock }: SessionContext, task: Task, id: string): Observable<Draft> {
  const ended = task.states.pipe(
    filter(hasEnded),
    distinctUntilChanged((a, b) => a.outcome === b.outcome && a.hasLeftovers === b.hasLeftovers),
    map(({ outcome, endedAt, hasLeftovers, rerun, hasGivenUp, wasSentSigkill }) => ({
      at: endedAt,
      outcome,
      hasLeftovers: hasLeftovers || undefined,
      restarts: rerun?.restarts,
      hasGivenUp,
      wasSentSigkill: wasSentSigkill || undefined,
    })),
  );
  const unstopped = task
    .when((state) => state.isAbandoned === true && !hasEnded(state) && !task.poolId)
    .pipe(map(() => ({ at: clock.now(), outcome: { kind: "unknown", detail: "may still be running" } as const })));
  return merge(ended, unstopped).pipe(
    map((end): Draft => ({ version, type: "end", id, ...end, at: Math.round(end.at) })),
  );
}

function draftsOf(engine: SessionContext, task: Task): Observable<Draft> {
  // A task that is kept through a session switch may get another id there, and its end still belongs here.
  const { id } = task;
  const { atResume, isRecalled, toldAt } = bookmarkOf(engine.attention.state, task);
  if ((atResume || isRecalled) && toldAt !== undefined) return EMPTY;
  const told = toldOfEnd(engine, task).pipe(map((): Draft => ({ version, type: "told", id, at: engine.clock.now() })));
  if (isRecalled) return told;
  const standing = becomesReady(task.spec) ? keepStanding(engine, task).pipe(logged(engine, "standing")) : EMPTY;
  if (atResume) return merge(ends(engine, task, id), standing);
  const remembered = remembering(engine, task).pipe(logged(engine, "services"));
  return merge(
    starts(engine, task, id),
    processes(engine, task, id),
    ends(engine, task, id),
    told,
    remembered,
    standing,
  );
}

/** Appends what happens to the engine's listed tasks to its session's journal, while subscribed. */
export function keepJournal(engine: SessionContext): Observable<unknown> {
  const { root, sessionId, platform } = engine;
  const folder = sessionFolder(root, sessionId);
  const path = join(folder, JOURNAL_FILE);
  const self = defer(() => platform.identify(process.pid).catch(() => undefined)).pipe(
    map((found): ProcessIdentity => ({ pid: process.pid, start: found?.start ?? "" })),
    shareReplay(1),
  );
  /** Until a write of ours has succeeded, the file may end in a torn line. */
  let endsWhole = false;
  const append = (entry: Entry): void => {
    const separator = endsWhole || !existsSync(path) ? "" : "\n";
    endsWhole = false;
    appendFileSync(path, `${separator}${JSON.stringify(entry)}\n`, { mode: 0o600 });
    endsWhole = true;
  };
  /** Later entries wait behind the one that found no room, so the order holds. */
  const waitForRoom = (error: unknown): Observable<unknown> =>
    isDiskFull(error) && !engine.isClosed ? engine.clock.after(DISK_FULL_RETRY_MS) : throwError(() => error);
  return engine.events.pipe(
    // A recalled task has one event, when it is listed.
    filter(({ type, task }) => type === "started" || bookmarkOf(engine.attention.state, task).isRecalled === true),
    mergeMap(({ task }) => draftsOf(engine, task).pipe(logged(engine, "journal"))),
    concatMap((draft) =>
      self.pipe(
        map((owner): Entry => (draft.type === "start" ? { ...draft, owner } : draft)),
        tap(append),
        retry({ delay: waitForRoom }),
        logged(engine, "journal"),
      ),
    ),
  );
}
