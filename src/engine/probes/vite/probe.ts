import {
  catchError,
  concatAll,
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  map,
  type Observable,
  switchMap,
} from "rxjs";
import type { PageLoad, VitePage } from "../../../streams/rounds/vite.ts";
import { owesLook } from "../../task/freshness.ts";
import { findListeners } from "../../task/inspect.ts";
import { standingOf } from "../../task/standing.ts";
import type { Task } from "../../task/task.ts";
import { acceptingAddress, parseEndpoint } from "../endpoint.ts";
import { otherPagesIn } from "./folder.ts";

/** Vite has named a change by this time, if it is going to. */
const NAMED_WITHIN_MS = 500;

/** Gives nothing unless the task itself serves the page, on this machine. */
async function startLoad(task: Task, { url, files }: VitePage): Promise<Observable<PageLoad | undefined>> {
  const endpoint = task.location === undefined ? parseEndpoint(url) : undefined;
  const listener = endpoint && (await findListeners(task)).find(({ port }) => port === endpoint.port);
  if (!listener) return EMPTY;
  const pages = await otherPagesIn((await listener.folder()) ?? task.spec.cwd);
  const address = pages && (await acceptingAddress(endpoint));
  // The lexer is compiled as it loads, and most sessions never need it.
  return address ? (await import("./load.ts")).loadPage(address, { url, files: [...pages, ...files] }) : EMPTY;
}

/** Loads the page of a task's Vite server. It gives nothing if that shows nothing. */
export const pageProbe =
  (task: Task) =>
  (page: VitePage): Observable<PageLoad | undefined> =>
    defer(() => startLoad(task, page)).pipe(
      concatAll(),
      catchError(() => EMPTY),
    );

/** Emits for each change that no round has answered. Vite is silent on some, such as a Vue script that it cannot parse. */
export const unansweredChanges = (task: Task): Observable<unknown> =>
  task.states.pipe(
    map(({ freshness }) => freshness.lastChange?.to),
    distinctUntilChanged(),
    switchMap(() => task.clock.after(NAMED_WITHIN_MS)),
    // A round that has just ended may be the answer, which shows only once it is dated.
    switchMap(() => task.when(({ freshness }) => !owesLook(freshness))),
    filter((state) => standingOf(task.spec, state).isOutdated),
  );
