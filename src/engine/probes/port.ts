import {
  catchError,
  concat,
  concatMap,
  connect,
  defer,
  distinct,
  EMPTY,
  exhaustMap,
  filter,
  from,
  map,
  merge,
  mergeMap,
  NEVER,
  type Observable,
  of,
  startWith,
  take,
  takeUntil,
  tap,
} from "rxjs";
import { isTrouble } from "../../streams/digest/trouble.ts";
import { linesOf } from "../../streams/text/lines.ts";
import { LIVENESS_MS, pollUntil } from "../../streams/time.ts";
import type { EngineContext } from "../context.ts";
import type { NotReady } from "../task/events.ts";
import { cpuIdle, findListeners } from "../task/inspect.ts";
import { runOf } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Endpoint, httpStatus, parseEndpoint, portAccepts } from "./endpoint.ts";
import { deletedFolder, recordNotReady } from "./not-ready.ts";
import { type OtherHolder, otherHolderOf, runsContainers } from "./port-holder.ts";

const EAGER_MS = 150;
/** Beside a start of a second or so, a whole tick would be felt. */
const QUICK_LOOKS = 20;
const EAGER_FOR_MS = 30_000;
/** How soon a server dies if its port is taken: `idle` after its start, or up to `busy` later while it uses CPU. */
const FAILS_TO_BIND_MS = { idle: 1000, busy: 10_000 };
/** A command may first clear its port, and a printed URL may be another server's. Each gets longer while it is busy. */
const TAKEN_MS = { ready: 1000, printed: 2500, busy: 4000 };
/** How long a URL may refuse us, or fail, before that is taken to last. */
const STATUS_MS = { refused: 1000, failed: 5000 };
const REFUSALS = [401, 403, 407];
/** These say "not yet", as a server does that is warming up. */
const TRY_LATER = [408, 425, 429, 502, 503, 504];
const MOST_PRINTED_URLS = 8;
const PRINTED_URL = /\bhttps?:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d+/i;
/** Such a line names a server that the task uses, not one that it is. */
const OTHER_SERVER =
  /prox(?:y|ied)|upstream|connect|backend|database|debug|inspect|devtools|waiting for|\busing\b|_ur[il]\b/i;

interface Listening {
  readonly kind: "listening";
  readonly port: number;
}

const listening = (port: number): Listening => ({ kind: "listening", port });

/** Often at first, while a call is likely to be waiting, and seldom after that. */
const ticksOf = ({ clock }: Task): Observable<unknown> =>
  concat(
    clock.every(EAGER_MS / 2).pipe(take(QUICK_LOOKS)),
    clock.every(EAGER_MS).pipe(takeUntil(clock.after(EAGER_FOR_MS))),
    clock.inStep(LIVENESS_MS),
  );

/** None where they cannot be seen. The port then counts as one that something holds for the task. */
const ownPorts = async (task: Task): Promise<number[]> => (await findListeners(task)).map(({ port }) => port);

/** `held`: by something that acts for the task. */
type Holding = "closed" | "own" | "held" | NotReady;

/** Gives a function that says how the port is held now. It remembers what it has seen. */
function holdingOf(context: EngineContext, task: Task, endpoint: Endpoint): () => Promise<Holding> {
  const { port } = endpoint;
  let hasClosed = false;
  /** Finding it again would be slow, and a connection at each look would fill its log. */
  let known: { other: OtherHolder; isOwn: boolean; isEarly: boolean } | undefined;
  // Another task that has only just begun may not be in its journal yet.
  const isEarly = (): boolean => task.runtimeMs < FAILS_TO_BIND_MS.idle;

  async function actsForTask({ holder, isContainerRuntime }: OtherHolder, own: readonly number[]): Promise<boolean> {
    if (isContainerRuntime) return own.length === 0 || runsContainers(task);
    if (holder.kind === "unseen" && (await runsContainers(task))) return true;
    // Nothing is known of what was open before an adopted task began.
    const wasInUse = task.state.portsInUse?.includes(port) ?? own.length > 0;
    // An old server that restarts also opens its port anew, by which time ours has moved on or crashed.
    return holder.kind !== "task" && (!wasInUse || (hasClosed && own.length === 0 && !task.state.outage));
  }

  return async () => {
    let own = await ownPorts(task);
    const wasOwn = own.includes(port);
    if (known?.isOwn !== wasOwn || known.isEarly !== isEarly()) known = undefined;
    if (known && !(await (known.other.isOpen?.() ?? portAccepts(endpoint)))) known = undefined;
    // Connecting comes last, since some servers take a connection for their one client.
    if (!wasOwn && !known) {
      const accepts = await portAccepts(endpoint);
      hasClosed ||= !accepts;
      if (!accepts) return "closed";
      own = await ownPorts(task);
    }
    // A remote task's port can only be here through a tunnel.
    if (task.location) return "held";
    const isOwn = own.includes(port);
    // An old server may still have the same port on another address, and get the requests.
    if (isOwn && !(task.spec.ready && task.state.portsInUse?.includes(port))) return "own";
    const wasEarly = isEarly();
    const other = known?.other ?? (await otherHolderOf(context, task, port));
    if (!other || (isOwn && other.holder.kind === "unseen")) return "own";
    known = { other, isOwn, isEarly: wasEarly };
    return (await actsForTask(other, own)) ? "held" : { kind: "port-taken", port, holder: other.holder };
  };
}

/** What is wrong with the answer of an endpoint's URL, if it has one. */
async function faultInAnswer(endpoint: Endpoint): Promise<NotReady | undefined> {
  if (!endpoint.url) return undefined;
  const [{ port }, status] = [endpoint, await httpStatus(endpoint)];
  if (status === undefined) return { kind: "no-answer", port };
  return status < 400 ? undefined : { kind: "status", port, status };
}

/** Emits when `cause` has lasted too long to be part of a start that goes well. */
function patienceWith(task: Task, cause: NotReady): Observable<unknown> {
  const { clock, spec } = task;
  if (cause.kind === "port-taken")
    return clock.after(TAKEN_MS[spec.ready ? "ready" : "printed"]).pipe(concatMap(() => cpuIdle(task, TAKEN_MS.busy)));
  if (cause.kind !== "status" || TRY_LATER.includes(cause.status)) return NEVER;
  return clock.after(STATUS_MS[REFUSALS.includes(cause.status) ? "refused" : "failed"]);
}

/** Emits once the endpoint answers for the task. Until then, the task's state says why it does not. */
function endpointAnswers(context: EngineContext, task: Task, endpoint: Endpoint): Observable<Listening> {
  const holding = holdingOf(context, task, endpoint);
  // An old container may hold the port and be about to make the task fail, so the port is looked at again later.
  const confirmed = defer(() => task.clock.at(runOf(task.state).at + FAILS_TO_BIND_MS.idle)).pipe(
    concatMap(() => cpuIdle(task, FAILS_TO_BIND_MS.busy)),
    concatMap(holding),
    startWith<Holding>("closed"),
  );
  let last: Holding | undefined;
  async function answerAt(found: Holding): Promise<NotReady | "answers" | undefined> {
    if (found === "closed") return undefined;
    return typeof found === "object" ? found : ((await faultInAnswer(endpoint)) ?? "answers");
  }
  const look = defer(holding).pipe(
    concatMap((found) => (found === "held" && last !== "held" ? confirmed : of(found))),
    tap((found) => {
      last = found;
    }),
    concatMap(answerAt),
    catchError(() => EMPTY),
  );
  const takenAtStart = task.spec.ready && task.state.notReady?.kind === "port-taken" ? task.state.notReady : undefined;
  return ticksOf(task).pipe(
    exhaustMap(() => look),
    startWith(takenAtStart),
    connect((looks) =>
      merge(
        looks.pipe(
          map((found) => (found === "answers" ? undefined : found)),
          recordNotReady(task, (cause) => patienceWith(task, cause)),
        ),
        looks.pipe(filter((found) => found === "answers")),
      ),
    ),
    map(() => listening(endpoint.port)),
  );
}

function printedEndpoints(task: Task): Observable<Endpoint> {
  return task.log.follow(runOf(task.state).logOffset, task.ended).pipe(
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
export function portOpens(task: Task, context: EngineContext): Observable<Listening> {
  const endpoint = task.facts.ready && parseEndpoint(task.facts.ready);
  const own = ticksOf(task).pipe(
    pollUntil(async () => (await ownPorts(task))[0]),
    map(listening),
  );
  const printed = printedEndpoints(task).pipe(mergeMap((found) => endpointAnswers(context, task, found)));
  return (endpoint ? endpointAnswers(context, task, endpoint) : merge(own, printed)).pipe(
    take(1),
    takeUntil(task.ended),
  );
}

/** Why a server cannot be used at this very moment, or `undefined` if it can. One that has no known port passes. */
export async function checkServer(task: Task): Promise<NotReady | undefined> {
  const { ready, notReady, isPortClosed } = task.state;
  const endpoint = parseEndpoint(task.facts.ready ?? String(ready?.port));
  if (!ready && notReady) return notReady;
  if (!endpoint) return undefined;
  const { port } = endpoint;
  const own = (await findListeners(task)).find((listener) => listener.port === port);
  // What accepts on a port that was never the task's, or has closed, is somebody else.
  if (!own && (!ready || isPortClosed || !(await portAccepts(endpoint)))) return { kind: "port-closed", port };
  return deletedFolder(task, await own?.folder()) ?? faultInAnswer(endpoint);
}
