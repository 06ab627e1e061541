import {
  catchError,
  concat,
  concatMap,
  defer,
  distinct,
  EMPTY,
  exhaustMap,
  filter,
  from,
  map,
  merge,
  mergeMap,
  type Observable,
  of,
  take,
  takeUntil,
} from "rxjs";
import { isTrouble } from "../../streams/digest/trouble.ts";
import { linesOf } from "../../streams/text/lines.ts";
import { LIVENESS_MS } from "../../streams/time.ts";
import type { NotReady } from "../task/events.ts";
import { cpuIdle, findListeners } from "../task/inspect.ts";
import type { Task } from "../task/task.ts";
import { type Endpoint, httpStatus, parseEndpoint, portAccepts } from "./endpoint.ts";

const EAGER_MS = 150;
const EAGER_FOR_MS = 30_000;
/** How soon a server dies if its port is taken: `idle` after its start, or up to `busy` later while it uses CPU. */
const FAILS_TO_BIND_MS = { idle: 1000, busy: 10_000 };
const MOST_PRINTED_URLS = 8;
const PRINTED_URL = /\bhttps?:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d+/i;
/** Such a line names a server that the task uses, not one that it is. */
const OTHER_SERVER =
  /prox(?:y|ied)|upstream|connect|backend|database|debug|inspect|devtools|waiting for|\busing\b|_ur[il]\b/i;

export interface Listening {
  readonly kind: "listening";
  readonly port: number;
}

const listening = (port: number): Listening => ({ kind: "listening", port });

/** Emits what `look` finds. It looks often at first, while a call is likely to be waiting, and seldom after that. */
function poll<T>({ clock }: Task, look: () => Promise<T | undefined | false>): Observable<T> {
  return concat(clock.every(EAGER_MS).pipe(takeUntil(clock.after(EAGER_FOR_MS))), clock.inStep(LIVENESS_MS)).pipe(
    exhaustMap(() => look().catch(() => undefined)),
    filter((found): found is T => Boolean(found)),
  );
}

/** A port that is not the task's may be Docker's on its behalf, or a stale server's that is about to make it fail. */
function endpointAnswers(task: Task, endpoint: Endpoint): Observable<Listening> {
  const { port, url } = endpoint;
  const look = async (): Promise<"own" | "other" | false> => {
    const isOwn = async (): Promise<boolean> => (await findListeners(task)).some((listener) => listener.port === port);
    if (url) return ((await httpStatus(endpoint)) ?? 400) < 400 && ((await isOwn()) ? "own" : "other");
    // Connecting comes last, since some servers take a connection for their one client.
    return (await isOwn()) ? "own" : (await portAccepts(endpoint)) && ((await isOwn()) ? "own" : "other");
  };
  const survives = defer(() => task.clock.at(task.state.startedAt + FAILS_TO_BIND_MS.idle)).pipe(
    concatMap(() => cpuIdle(task, FAILS_TO_BIND_MS.busy)),
  );
  return poll(task, look).pipe(
    exhaustMap((holder) => (holder === "own" ? of(0) : survives)),
    map(() => listening(port)),
  );
}

function printedEndpoints(task: Task): Observable<Endpoint> {
  return task.log.follow(0, task.ended).pipe(
    catchError(() => EMPTY),
    filter(({ partial, text }) => !partial && PRINTED_URL.test(text)),
    mergeMap((passage) => from(linesOf(passage))),
    filter(({ text }) => !OTHER_SERVER.test(text) && !isTrouble(text)),
    map(({ text }) => parseEndpoint(PRINTED_URL.exec(text)?.[0].split(":").at(-1) ?? "")),
    filter((endpoint) => endpoint !== undefined),
    distinct(({ port }) => port),
    take(MOST_PRINTED_URLS),
  );
}

/** The task's `ready` answers. With none, it listens on a port, or a loopback URL that it has printed accepts. */
export function portOpens(task: Task): Observable<Listening> {
  const endpoint = task.facts.ready && parseEndpoint(task.facts.ready);
  const own = poll(task, async () => (await findListeners(task))[0]).pipe(map(({ port }) => listening(port)));
  const printed = printedEndpoints(task).pipe(mergeMap((found) => endpointAnswers(task, found)));
  return (endpoint ? endpointAnswers(task, endpoint) : merge(own, printed)).pipe(take(1), takeUntil(task.ended));
}

/** Why a server cannot be used at this very moment, or `undefined` if it can. One that has no known port passes. */
export async function checkServer(task: Task): Promise<NotReady | undefined> {
  const endpoint = parseEndpoint(task.facts.ready ?? String(task.state.ready?.port));
  if (!endpoint) return undefined;
  const { port, url } = endpoint;
  const isOwn = (await findListeners(task)).some((listener) => listener.port === port);
  if (!isOwn && !(await portAccepts(endpoint))) return { kind: "port-closed", port };
  if (!url) return undefined;
  const status = await httpStatus(endpoint);
  if (status === undefined) return { kind: "no-answer", port };
  return status < 400 ? undefined : { kind: "status", port, status };
}
