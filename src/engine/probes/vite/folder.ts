import { readdir, readFile, stat } from "node:fs/promises";
import { join, posix } from "node:path";

/** These may hold an `index.html` that is not Vite's. */
const NO_ROOT = /^(?:\..*|node_modules|dist|build|out|public|static|coverage|docs|.*-(?:report|static))$/;
const CONFIG = /^vite\.config\.[cm]?[jt]s$/;
const QUOTED_PAGE = /(?<=["'`])[\w./-]{1,200}\.html(?=["'`])/g;

/**
 * The pages that Vite's config names, from its root. `undefined` if neither the folder nor one in it has an `index.html`:
 * a framework that renders on the server has none, and a request would run its code.
 */
export async function otherPagesIn(folder: string): Promise<string[] | undefined> {
  const entries = await readdir(folder, { withFileTypes: true });
  const inner = entries.filter((entry) => entry.isDirectory() && !NO_ROOT.test(entry.name)).map(({ name }) => name);
  const roots = [".", ...inner];
  const indexes = await Promise.allSettled(roots.map((root) => stat(join(folder, root, "index.html"))));
  const root = roots[indexes.findIndex(({ status }) => status === "fulfilled")];
  if (root === undefined) return undefined;
  const config = entries.find(({ name }) => CONFIG.test(name));
  const text = config ? await readFile(join(folder, config.name), "utf8") : "";
  return (text.match(QUOTED_PAGE) ?? [])
    .map((path) => posix.join(".", path))
    .map((path) => (path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path));
}
