import {
  combineLatestWith,
  concatMap,
  defer,
  distinctUntilChanged,
  EMPTY,
  exhaustMap,
  filter,
  map,
  merge,
  type Observable,
  of,
  pairwise,
  startWith,
  switchMap,
  takeUntil,
} from "rxjs";
import { deletedFolder, recordNotReady } from "../probes/not-ready.ts";
import { workerGone } from "../probes/worker.ts";
import { findListeners, isBusy } from "../task/inspect.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Effect, type Policy, tell } from "./policy.ts";
import { SERVER_WAIT_MS } from "./readiness.ts";

const LOOK_MS = 1000;
/** A server may listen to its stdin for keys while it waits for something else. */
const READING_MS = 4000;

/** A command that reads its input before it serves would wait for ever, since we hold that open. */
function readsStdin(task: Task): Observable<never> {
  const { clock, spec, execution } = task;
  if (spec.stdin || !execution?.input) return EMPTY;
  const onlyReads = defer(async () => execution.readsInput?.().catch(() => false)).pipe(
    concatMap((reads) => (reads ? isBusy(task).pipe(map((busy) => !busy)) : of(false))),
  );
  // A reloader waits for a key after its server has crashed, and the crash is then the cause.
  const hasFailed = task.states.pipe(
    map(({ round }) => round?.verdict === "failed"),
    distinctUntilChanged(),
  );
  return clock.inStep(LOOK_MS).pipe(
    filter(() => task.runtimeMs < SERVER_WAIT_MS || task.state.notReady?.kind === "reads-stdin"),
    exhaustMap(() => onlyReads),
    combineLatestWith(hasFailed),
    map(([reads, failed]) => (reads && !failed ? ({ kind: "reads-stdin" } as const) : undefined)),
    recordNotReady(task, () => clock.after(READING_MS)),
    takeUntil(task.when(({ ready }) => ready !== undefined)),
  );
}

/** The command may have changed folder, so once it listens, it is that process's folder that counts. */
function folderDeleted(task: Task): Observable<never> {
  async function folderAt(port: number | undefined): Promise<string | undefined> {
    const listeners = port ? await findListeners(task) : [];
    return listeners.find((listener) => listener.port === port)?.folder();
  }
  return task.states.pipe(
    map(({ ready, isPortClosed }) => (isPortClosed ? undefined : ready?.port)),
    distinctUntilChanged(),
    switchMap(folderAt),
    switchMap((folder) =>
      task.clock.inStep(LOOK_MS).pipe(
        startWith(0),
        map(() => deletedFolder(task, folder)),
      ),
    ),
    recordNotReady(task, () => of(0)),
  );
}

/** The model hears of a blocked server as it does of an outage. Readiness tells of the end of a block at the start. */
function notices(task: Task): Observable<Effect> {
  return task.states.pipe(
    startWith({ ...task.state, isBlocked: false }),
    pairwise(),
    filter(([before, now]) => Boolean(before.isBlocked) !== Boolean(now.isBlocked)),
    concatMap(([, { isBlocked, ready, listing, outage }]): Effect[] => {
      const isOwn = !ready && listing?.startedBy === "model";
      if (isBlocked) return [tell({ type: "outageBegan", task, outage: outage ?? { output: "", lines: [] }, isOwn })];
      return ready?.port && !outage ? [tell({ type: "outageEnded", task, port: ready.port })] : [];
    }),
  );
}

/** Finds what keeps a server from being of use, apart from its port, and tells the model of any cause that lasts. */
export const blocked: Policy = (task) =>
  task.launched.pipe(
    filter(() => task.spec.server === true),
    concatMap(() =>
      merge(
        notices(task),
        readsStdin(task),
        folderDeleted(task),
        workerGone(task).pipe(recordNotReady(task, () => of(0))),
      ),
    ),
    takeUntil(task.when(hasExited)),
  );
