import {
  concat,
  concatMap,
  defer,
  EMPTY,
  exhaustMap,
  filter,
  lastValueFrom,
  type Observable,
  of,
  race,
  repeat,
  scan,
  take,
  takeUntil,
} from "rxjs";
import type { Listener } from "../../process/execution.ts";
import { briefDigest } from "../../streams/digest/digest.ts";
import { pollUntil } from "../../streams/time.ts";
import type { EngineContext } from "../context.ts";
import { parseEndpoint, portAccepts, portEndpoint } from "../probes/endpoint.ts";
import { cpuIdle, findListeners } from "../task/inspect.ts";
import { resultSize } from "../task/spec.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { openRoundEnds } from "./freshness.ts";
import { type Effect, type Policy, record, tell } from "./policy.ts";

export const HEALTH_MS = 500;
const CLOSED_FOR_MS = 2000;
/** A server that is using CPU, or whose watcher is in a round, is probably restarting, and gets this much longer. */
const LONGEST_RESTART_MS = 10_000;
const DOWN_CHECK_MS = 1000;

interface Healthy {
  readonly at: number;
  /** The log's size a little earlier, since the reason is printed before the port closes. */
  readonly logSize: number;
}

/** A socket of the task's own is checked without connecting. Another process's can only be asked. */
const checkOf = (task: Task, port: number, listeners: readonly Listener[]): Pick<Listener, "isOpen"> =>
  listeners.find((listener) => listener.port === port) ?? {
    isOpen: () => portAccepts(parseEndpoint(task.facts.ready ?? "") ?? portEndpoint(port)),
  };

/** Emits when the port is first found closed, with when it was last open. */
function closes(task: Task, check: Pick<Listener, "isOpen">): Observable<Healthy> {
  const size = task.log.written();
  const start = { isOpen: true, at: task.clock.now(), logSize: size, nextSize: size };
  return task.clock.inStep(HEALTH_MS).pipe(
    exhaustMap(async () => ({ nextSize: task.log.written(), isOpen: await check.isOpen().catch(() => true) })),
    scan(
      (last, { isOpen, nextSize }) =>
        isOpen ? { isOpen, at: task.clock.now(), logSize: last.nextSize, nextSize } : { ...last, isOpen },
      start,
    ),
    filter(({ isOpen }) => !isOpen),
    take(1),
  );
}

/** Waits for `port` to close, reports an outage if it stays closed, and completes when the server listens again. */
function followPort(task: Task, context: EngineContext, port: number, before: readonly Listener[]): Observable<Effect> {
  const { clock, changes, settings } = context;
  const check = checkOf(task, port, before);
  const wasOwn = before.some((listener) => listener.port === port);
  /** A server that takes any free port comes back on another. */
  async function findAgain(): Promise<number | undefined> {
    const ports = (await findListeners(task)).map((listener) => listener.port);
    if (ports.includes(port) || (!wasOwn && (await check.isOpen()))) return port;
    return task.spec.ready ? undefined : ports.find((found) => !before.some((listener) => listener.port === found));
  }
  const reopens = (ms: number): Observable<number> =>
    clock.inStep(ms).pipe(pollUntil(() => findAgain().catch(() => undefined)));
  const back = (found: number): Effect[] => [
    record({ type: "ready", port: found }),
    tell({ type: "outageEnded", task, port: found }),
  ];

  async function outageOf({ logSize }: Healthy, isOwn: boolean): Promise<Effect[]> {
    const since = task.log
      .read(logSize)
      .pipe(briefDigest({ maxBytes: resultSize(settings).noticeBytes, tailLines: settings.noticeLines }));
    const found = await lastValueFrom(since).catch(() => undefined);
    const outage = { port, output: found?.text ?? "", lines: found?.lines ?? [] };
    return [tell({ type: "outageBegan", task, outage, isOwn }), record({ type: "outage", outage })];
  }

  return closes(task, check).pipe(
    concatMap((healthy) => {
      const isOwn = changes.isModelsDoing(task, healthy.at);
      const staysClosed = clock.after(CLOSED_FOR_MS - 400).pipe(
        concatMap(() => cpuIdle(task, LONGEST_RESTART_MS)),
        concatMap(() => race(openRoundEnds(task), clock.after(LONGEST_RESTART_MS))),
        concatMap(() => findAgain().catch(() => undefined)),
      );
      const down = defer(async () => outageOf(healthy, await isOwn)).pipe(concatMap((commands) => commands));
      const rest = race(reopens(HEALTH_MS), staysClosed).pipe(
        concatMap((found) => (found ? back(found) : concat(down, reopens(DOWN_CHECK_MS).pipe(concatMap(back))))),
      );
      return concat(of(record({ type: "portClosed" })), rest);
    }),
  );
}

/** Notices when a server stops listening while its task runs on, and when it listens again. */
export const health: Policy = (task, context) =>
  task
    .when(({ ready }) => ready !== undefined)
    .pipe(
      filter(() => task.spec.server === true && !(task.location && !task.spec.ready)),
      concatMap(() =>
        defer(() => findListeners(task)).pipe(
          concatMap((listeners) => {
            // A server that was ready at a text may listen later, or never.
            const port = task.state.ready?.port ?? listeners[0]?.port;
            if (port === undefined)
              return task.clock.inStep(10 * DOWN_CHECK_MS).pipe(
                take(1),
                concatMap(() => EMPTY),
              );
            return concat(of(record({ type: "ready", port })), followPort(task, context, port, listeners));
          }),
          repeat(),
        ),
      ),
      takeUntil(task.when(hasExited)),
    );
