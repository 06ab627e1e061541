// Which deleted files are still imported. Many watchers ignore a deletion, and go on with the code that they had loaded.

import { basename, dirname, resolve, sep } from "node:path";
import { gitGrep } from "../../process/git.ts";
import { isSource } from "../task/freshness.ts";
import type { ProjectFiles } from "./project-files.ts";

const JS_IMPORT = /\b(?:from|import|require)[ (]{0,3}["']([^"'\s]+\/[^"'\s]*)["']/g;
const PYTHON_IMPORT = /^\s*(?:from (\.*)([\w.]*) )?import \(?([\w., ]*)/;
/** A longer line is a bundle's. */
const LONGEST_LINE = 500;
const LONGEST_MS = 2000;

/** A file as an import names it: with no extension, and an index by its folder. */
const moduleOf = (path: string): string =>
  (isSource(path) ? path.replace(/\.\w+$/, "") : path).replace(/[/\\](?:index|__init__)$/, "");

/** The modules that a line imports. One that begins at an unknown root, such as `@/`, is only the end of a path. */
function importsOf(file: string, line: string): string[] {
  if (!/\.py$/i.test(file))
    return [...line.matchAll(JS_IMPORT)].flatMap(([, name = ""]) => {
      if (name.startsWith(".")) return moduleOf(resolve(dirname(file), name));
      return /^(?:[@~#]|\$lib|src)\//.test(name) ? moduleOf(["", ...name.split("/").slice(1)].join(sep)) : [];
    });
  const [, dots = "", from = "", names] = PYTHON_IMPORT.exec(line) ?? [];
  const members = names?.split(",").map((name) => `${from}.${name.trim().split(" ")[0]}`) ?? [];
  return [from, ...members].flatMap((dotted) => {
    const parts = dotted.split(".").filter(Boolean);
    if (parts.length === 0) return [];
    return dots ? resolve(dirname(file), "../".repeat(dots.length - 1), ...parts) : ["", ...parts].join(sep);
  });
}

/** For each of `deleted`, a file under `cwd` that imports it. Outside a repository, or past the time limit, none is known. */
export async function findImporters(
  cwd: string,
  deleted: readonly string[],
  files: ProjectFiles,
): Promise<Map<string, string>> {
  const sources = deleted.filter((path) => isSource(path) && !files.has(path));
  if (sources.length === 0) return new Map();
  const words = sources.map((path) => basename(moduleOf(path)));
  const lines = await gitGrep(cwd, words, AbortSignal.timeout(LONGEST_MS)).catch(() => []);
  const imports = lines
    .filter(({ path, line }) => isSource(path) && line.length <= LONGEST_LINE)
    .flatMap(({ path, line }) => importsOf(path, line).map((module) => ({ path, module })));
  const remaining = [...files.keys()].filter((path) => isSource(path)).map(moduleOf);
  const found = sources.flatMap((source) => {
    const gone = moduleOf(source);
    const naming = Map.groupBy(
      imports.filter(({ module }) => gone.endsWith(module)),
      ({ module }) => module,
    );
    // Another file may answer to the same name, as when `a.js` has become `a.ts`.
    const [importer] = [...naming].find(([module]) => !remaining.some((other) => other.endsWith(module)))?.[1] ?? [];
    return importer ? [[source, importer.path] as const] : [];
  });
  return new Map(found);
}
