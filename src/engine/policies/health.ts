import {
  concat,
  concatAll,
  concatMap,
  defer,
  distinctUntilChanged,
  distinctUntilKeyChanged,
  filter,
  ignoreElements,
  lastValueFrom,
  map,
  merge,
  type Observable,
  race,
  repeat,
  skip,
  startWith,
  switchMap,
  takeUntil,
  takeWhile,
  tap,
} from "rxjs";
import { briefDigest, type Digest } from "../../streams/digest/digest.ts";
import type { Round } from "../../streams/rounds/open-round.ts";
import { pollUntil } from "../../streams/time.ts";
import type { EngineContext } from "../context.ts";
import { type Served, ServedPorts } from "../probes/served-ports.ts";
import { cpuIdle } from "../task/inspect.ts";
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

/** The ports that were found closed, and the newest round when the look for them began. */
interface Search {
  readonly found: readonly Served[];
  readonly round: Round | undefined;
}

/** What to record and tell once all of a server's ports are open, if that is news. */
function listensAgain(task: Task, { main: port }: ServedPorts): Effect[] {
  const { ready, isPortClosed } = task.state;
  if (!port || (port === ready?.port && !isPortClosed)) return [];
  return [record({ type: "ready", port }), ...(isPortClosed ? [tell({ type: "outageEnded", task, port })] : [])];
}

/** Follows the ports in `closed` until each is open again or has proved not to matter. One that does is an outage. */
function followClosed(
  task: Task,
  context: EngineContext,
  ports: ServedPorts,
  closed: readonly Served[],
): Observable<Effect> {
  const { clock, changes, settings } = context;
  const isModelsDoing = changes.isModelsDoing(task, Math.min(...closed.map(({ openAt }) => openAt)));

  const limits = { maxBytes: resultSize(settings).noticeBytes, tailLines: settings.noticeLines };
  const printedSince = ({ logSize }: Served): Promise<Digest | undefined> =>
    lastValueFrom(task.log.read(logSize).pipe(briefDigest(limits))).catch(() => undefined);
  const faultsAmong = (found: readonly Served[]): Promise<Served[]> =>
    ports.faultsAmong(found, async (one) => (await printedSince(one))?.lines.some(({ trouble }) => trouble) ?? false);

  async function judge({ found, round }: Search): Promise<Observable<Effect> | Effect[]> {
    const faults = await faultsAmong(found);
    ports.forget(found.filter((served) => !faults.includes(served)));
    const [first] = faults;
    if (!first) return listensAgain(task, ports);
    const printed = await printedSince(first);
    const isOwn = await isModelsDoing;
    // Looking can take seconds, in which the server may have come back. The next check will tell.
    if (task.state.round !== round && task.state.round?.verdict === "passed") return [];
    const outage = { port: first.port, output: printed?.text ?? "", lines: printed?.lines ?? [] };
    const reopens = clock.inStep(DOWN_CHECK_MS).pipe(
      pollUntil(async () => {
        const now = await ports.search();
        return !now.some(({ port }) => port === first.port) && now;
      }),
    );
    const down = [
      record({ type: "portClosed" }),
      tell({ type: "outageBegan", task, outage, isOwn }),
      record({ type: "outage", outage }),
    ];
    // A later round may pass, and the port stay closed all the same.
    const staysDown = task.states.pipe(
      distinctUntilKeyChanged("round"),
      skip(1),
      switchMap(() => clock.after(CLOSED_FOR_MS + DOWN_CHECK_MS)),
      map(() => undefined),
    );
    const rest = merge(staysDown, reopens).pipe(
      takeWhile((others) => !others, true),
      concatMap((others) =>
        others ? (others.length > 0 ? [] : listensAgain(task, ports)) : [record({ type: "outage", outage })],
      ),
    );
    return concat(down, rest);
  }

  // A helper's port that closes must not make the server look down, even for a moment.
  const looksDown = clock.inStep(HEALTH_MS).pipe(
    startWith(undefined),
    pollUntil(async () => (await faultsAmong(await ports.check())).length > 0),
    map(() => "down" as const),
  );
  const search = async (): Promise<Search> => ({ round: task.state.round, found: await ports.search() });
  const reopen = clock
    .inStep(HEALTH_MS)
    .pipe(pollUntil(() => search().then((result) => result.found.length === 0 && result)));
  const stayClosed = clock.after(CLOSED_FOR_MS - 400).pipe(
    concatMap(() => cpuIdle(task, LONGEST_RESTART_MS)),
    concatMap(() => race(openRoundEnds(task), clock.after(LONGEST_RESTART_MS))),
    concatMap(search),
  );
  return merge(looksDown, race(reopen, stayClosed)).pipe(
    takeWhile((found) => found === "down", true),
    concatMap(async (found) => (found === "down" ? [record({ type: "portClosed" })] : judge(found))),
    concatAll(),
  );
}

/** Notices when a server stops listening on any of its ports while its task runs on, and when it listens again. */
export const health: Policy = (task, context) =>
  task
    .when(({ ready }) => ready !== undefined)
    .pipe(
      filter(() => task.spec.server === true && !(task.location && !task.spec.ready)),
      concatMap(() => {
        const ports = new ServedPorts(task);
        const news = task.clock.inStep(HEALTH_MS).pipe(
          pollUntil(async () => {
            const closed = await ports.check();
            // A server that was ready at a text may listen later.
            return (closed.length > 0 || listensAgain(task, ports).length > 0) && closed;
          }),
          concatMap((closed) =>
            closed.length > 0 ? followClosed(task, context, ports, closed) : listensAgain(task, ports),
          ),
          repeat(),
        );
        const noted = task.states.pipe(
          map((state) => state.ports),
          distinctUntilChanged(),
          tap((seen) => ports.note(seen)),
          ignoreElements(),
        );
        return merge(noted, defer(() => ports.search()).pipe(concatMap(() => news)));
      }),
      takeUntil(task.when(hasExited)),
    );
