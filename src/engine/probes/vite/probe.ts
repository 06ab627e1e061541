import { access, readdir } from "node:fs/promises";
import { join } from "node:path";
import {
  catchError,
  concatAll,
  concatMap,
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  map,
  type Observable,
  switchMap,
} from "rxjs";
import type { Page, PageLoad } from "../../../streams/rounds/vite.ts";
import { isProbablySeen } from "../../task/freshness.ts";
import { findListeners } from "../../task/inspect.ts";
import type { Task } from "../../task/task.ts";
import { acceptingAddress, parseEndpoint } from "../endpoint.ts";

const NO_ROOT = /^(?:\..*|node_modules|dist|build|out|public|static|coverage|docs|.*-(?:report|static))$/;
/** Vite has named a change by this time, if it is going to. */
const NAMED_WITHIN_MS = 500;

/** Rejects unless the folder, or one in it that may be Vite's `root`, has an `index.html`. */
async function findIndex(folder: string): Promise<void> {
  const entries = await readdir(folder, { withFileTypes: true });
  const roots = entries.filter((entry) => entry.isDirectory() && !NO_ROOT.test(entry.name)).map(({ name }) => name);
  await Promise.any([".", ...roots].map((root) => access(join(folder, root, "index.html"))));
}

/** Where to ask for the page, if the task itself serves it on this machine. */
async function addressOf(task: Task, { url }: Page): Promise<string | undefined> {
  const endpoint = task.location === undefined ? parseEndpoint(url) : undefined;
  const listener = endpoint && (await findListeners(task)).find(({ port }) => port === endpoint.port);
  if (!listener) return undefined;
  // A framework that renders on the server has no such file, and a request would run its code.
  await findIndex((await listener.folder()) ?? task.spec.cwd);
  return acceptingAddress(endpoint);
}

/** Loads the page of a task's Vite server. It gives nothing if that shows nothing. */
export const pageProbe =
  (task: Task) =>
  (page: Page): Observable<PageLoad | undefined> =>
    defer(() => addressOf(task, page)).pipe(
      // The lexer is compiled as it loads, and most sessions never need it.
      concatMap(async (address) => (address ? (await import("./load.ts")).loadPage(address, page) : EMPTY)),
      concatAll(),
      catchError(() => EMPTY),
    );

/** Emits for each change that no round has answered. Vite is silent on some, such as a Vue script that it cannot parse. */
export const unansweredChanges = (task: Task): Observable<unknown> =>
  task.states.pipe(
    map(({ freshness }) => freshness.lastChange?.to),
    distinctUntilChanged(),
    switchMap(() => task.clock.after(NAMED_WITHIN_MS)),
    map(() => task.state.freshness),
    filter((freshness) => freshness.changes.some((change) => !isProbablySeen(freshness, change))),
  );
