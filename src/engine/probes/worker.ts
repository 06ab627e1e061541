import {
  concat,
  concatMap,
  defer,
  distinctUntilChanged,
  map,
  NEVER,
  type Observable,
  of,
  repeat,
  switchMap,
} from "rxjs";
import type { Listener } from "../../process/execution.ts";
import { pollUntil } from "../../streams/time.ts";
import { openRoundEnds } from "../policies/freshness.ts";
import type { NotReady } from "../task/events.ts";
import { findListeners } from "../task/inspect.ts";
import type { Task } from "../task/task.ts";
import { isUnserved, portEndpoint } from "./endpoint.ts";

const CHECK_MS = 500;
const SEARCH_MS = 2000;

function workerAt(task: Task, port: number): Observable<NotReady | undefined> {
  const { clock } = task;
  async function sharedSocket(): Promise<Listener | undefined> {
    const listener = (await findListeners(task)).find((one) => one.port === port);
    return (await listener?.isShared?.()) ? listener : undefined;
  }
  // What left the socket may have been a helper, or a worker that is being replaced.
  const isGone = async (): Promise<boolean> =>
    !(await sharedSocket()) && (await isUnserved(portEndpoint(port))) && !(await sharedSocket());
  const comesBack = clock.inStep(SEARCH_MS).pipe(
    pollUntil(sharedSocket),
    map(() => undefined),
  );
  return defer(sharedSocket).pipe(
    concatMap((socket) =>
      socket ? clock.inStep(CHECK_MS).pipe(pollUntil(async () => !(await socket.isShared?.()))) : NEVER,
    ),
    concatMap(() => openRoundEnds(task)),
    concatMap(isGone),
    concatMap((gone) => (gone ? concat(of({ kind: "worker-gone", port } as const), comesBack) : [])),
    repeat(),
  );
}

/**
 * A reloader such as uvicorn's holds the port itself, and shares it with the worker that serves. When that dies without
 * a word, the port stays open and every request hangs.
 */
export const workerGone = (task: Task): Observable<NotReady | undefined> =>
  task.states.pipe(
    map(({ round, ready }) => (round?.verdict === "passed" ? { round, port: ready?.port } : {})),
    distinctUntilChanged((a, b) => a.round === b.round && a.port === b.port),
    switchMap(({ port }) => concat(of(undefined), port ? workerAt(task, port) : NEVER)),
  );
