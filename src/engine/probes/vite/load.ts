// Requests a Vite server's page and all that it imports, as a browser would, but runs none of it.

import { defer, EMPTY, expand, from, last, map, mergeMap, type Observable, of, tap, toArray } from "rxjs";
import type { PageLoad, VitePage } from "../../../streams/rounds/vite.ts";
import { httpGet } from "../endpoint.ts";
import { faultsIn, type Module, type Modules, pageAt, scriptAt } from "./modules.ts";

const REQUESTS_AT_ONCE = 6;
/** A larger module counts as compiled, and is not read. */
const LARGEST_READ = 4 * 1024 * 1024;
/** Packages and Vite's own code are not the project's. */
const NOT_THE_PROJECTS = /\/(?:node_modules\/|@vite\/|@react-refresh$)/;
const PASS = "its modules compile (types, packages and run-time errors unchecked)";

/** Rejects if the answer says nothing of the module. */
async function moduleAt(address: string, url: string): Promise<Module> {
  const { status, type, body } = await httpGet(address, new URL(url), LARGEST_READ);
  const isPage = type.includes("html");
  if (status === 500) return { state: "broken", imports: [] };
  // Vite answers with the page for a file that it does not have.
  if (status === 404 || (isPage && !url.endsWith(".html"))) return { state: "missing", imports: [] };
  if (status !== 200) throw new Error(`${url} answered ${status}`);
  if (body !== undefined && isPage) return pageAt(url, body);
  return body !== undefined && type.includes("javascript") ? scriptAt(url, body) : { state: "served", imports: [] };
}

function verdictOn(modules: Modules, base: string, page: string): PageLoad | undefined {
  const imports = modules.get(page)?.imports ?? [];
  // Without Vite's client it is a bundle, which may be an old one, or no page of Vite's.
  if (!imports.some(({ url }) => url === `${base}@vite/client`)) return undefined;
  const faults = faultsIn(modules, base);
  if (faults) return { verdict: "failed", text: faults };
  const hasCode = imports.some(({ url, isOptional }) => !isOptional && modules.has(url));
  return hasCode ? { verdict: "passed", text: PASS } : undefined;
}

/** `address` is where the server listens. The files that it named are loaded too, though the page may not use them. */
export function loadPage(address: string, { url: base, files }: VitePage): Observable<PageLoad | undefined> {
  return defer(() => {
    const page = `${base}index.html`;
    const modules = new Map<string, Module>();
    const isWanted = (url: string): boolean => url.startsWith(base) && !NOT_THE_PROJECTS.test(url) && !modules.has(url);
    /** Gives the URLs that these import. */
    const load = (urls: readonly string[]): Observable<string[]> =>
      from(new Set(urls.filter(isWanted))).pipe(
        mergeMap(async (url) => ({ url, module: await moduleAt(address, url) }), REQUESTS_AT_ONCE),
        tap(({ url, module }) => modules.set(url, module)),
        mergeMap(({ module }) => module.imports.map(({ url }) => url)),
        toArray(),
      );
    return of([page, ...files.map((file) => new URL(`./${file}`, base).href)]).pipe(
      expand((urls) => (urls.length > 0 ? load(urls) : EMPTY)),
      last(),
      map(() => verdictOn(modules, base, page)),
    );
  });
}
