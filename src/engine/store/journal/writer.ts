import { appendFileSync, existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import {
  catchError,
  concatMap,
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  map,
  merge,
  mergeMap,
  type Observable,
  of,
  retry,
  shareReplay,
  takeUntil,
  tap,
  throwError,
} from "rxjs";
import type { ProcessIdentity } from "../../../process/platform/platform.ts";
import { isDiskFull } from "../../../streams/errors.ts";
import { SIZE_MS } from "../../../streams/time.ts";
import { bookmarkOf } from "../../attention/bookmarks.ts";
import { type SessionContext, toldOfEnd } from "../../supervision.ts";
import { hasEnded, hasExited } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import { sessionFolder } from "../folders.ts";
import { storedSpec } from "../records.ts";
import { type Entry, JOURNAL_FILE, JOURNAL_VERSION, type StartEntry } from "./format.ts";
import { rememberService } from "./services.ts";

/** An entry as it is known at once. Finding out who this process is may take a moment. */
type Draft = Exclude<Entry, StartEntry> | Omit<StartEntry, "owner">;

const version = JOURNAL_VERSION;
const DISK_FULL_RETRY_MS = 1000;

function starts(engine: SessionContext, task: Task, id: string): Observable<Draft> {
  const { root, project, settings, clock } = engine;
  // Dependencies are stored by name, since a later session gives them other ids.
  const named = task.spec.after?.map((other) => engine.tasks.get(other)?.name ?? other);
  // Jobs are not remembered, so the services behind them are added.
  const after = (): string[] | undefined => named && [...new Set([...named, ...(task.state.needs ?? [])])];
  const entry = (): Draft => ({
    version,
    type: "start",
    id,
    at: clock.now(),
    startedAt: task.state.startedAt,
    project,
    nonce: task.log.nonce,
    log: relative(root, task.log.path).replaceAll(sep, "/"),
    spec: storedSpec({ ...task.spec, name: task.name, after: after() }),
    startedBy: task.state.listing?.startedBy ?? "model",
    graceMs: settings.killGraceSeconds * 1000,
    isWaiting: task.state.phase === "waiting" || undefined,
    location: task.location,
    poolId: task.poolId,
    assignedPort: task.facts.assignedPort,
  });
  return merge(of(0), task.state.phase === "waiting" ? task.launched : EMPTY).pipe(map(entry));
}

/** Records the command's process once it has run for 250 ms, so that `pi-bg` can reach it while Pi is suspended. */
function processes({ clock, platform }: SessionContext, task: Task, id: string): Observable<Draft> {
  return task.launched.pipe(
    concatMap(({ pid }) =>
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
    map(({ outcome, endedAt, hasLeftovers }) => ({ at: endedAt, outcome, hasLeftovers: hasLeftovers || undefined })),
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
  if (atResume) return ends(engine, task, id);
  return merge(starts(engine, task, id), processes(engine, task, id), ends(engine, task, id), told);
}

/** Appends what happens to the engine's listed tasks to its session's journal, while subscribed. */
export function keepJournal(engine: SessionContext): Observable<unknown> {
  const { root, sessionId, platform, logError } = engine;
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
  const remember = (entry: Entry): void => {
    // A task that was kept or adopted is remembered already, and perhaps for another folder.
    if (entry.type === "start" && dirname(join(root, entry.log)) === folder) rememberService(root, entry);
  };
  const skip = (error: unknown): Observable<never> => {
    logError("journal", error);
    return EMPTY;
  };
  /** Later entries wait behind the one that found no room, so the order holds. */
  const waitForRoom = (error: unknown): Observable<unknown> =>
    isDiskFull(error) && !engine.isClosed ? engine.clock.after(DISK_FULL_RETRY_MS) : throwError(() => error);
  return engine.events.pipe(
    // A recalled task has one event, when it is listed.
    filter(({ type, task }) => type === "started" || bookmarkOf(engine.attention.state, task).isRecalled === true),
    mergeMap(({ task }) => draftsOf(engine, task).pipe(catchError(skip))),
    concatMap((draft) =>
      self.pipe(
        map((owner): Entry => (draft.type === "start" ? { ...draft, owner } : draft)),
        tap(append),
        retry({ delay: waitForRoom }),
        tap(remember),
        catchError(skip),
      ),
    ),
  );
}
