import { access } from "node:fs/promises";
import { join } from "node:path";
import { catchError, concatAll, concatMap, defer, EMPTY, type Observable } from "rxjs";
import type { Page, PageLoad } from "../../../streams/rounds/vite.ts";
import { findListeners } from "../../task/inspect.ts";
import type { Task } from "../../task/task.ts";
import { acceptingAddress, parseEndpoint } from "../endpoint.ts";

/** Where to ask for the page, if the task itself serves it on this machine. Rejects if it has no `index.html`. */
async function addressOf(task: Task, { url }: Page): Promise<string | undefined> {
  const endpoint = task.location === undefined ? parseEndpoint(url) : undefined;
  const listener = endpoint && (await findListeners(task)).find(({ port }) => port === endpoint.port);
  if (!listener) return undefined;
  // A framework that renders on the server has no such file, and a request would run its code.
  await access(join((await listener.folder()) ?? task.spec.cwd, "index.html"));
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
