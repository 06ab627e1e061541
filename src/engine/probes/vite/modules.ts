// What a page and its modules import and export, and whether a browser could put them together.

import { init, parse } from "es-module-lexer";
import { oneLine } from "../../../streams/text/clean.ts";

export interface Import {
  readonly url: string;
  /** The exports that it asks for. */
  readonly names: readonly string[];
  /** It is an `export *`. */
  readonly passesAllOn?: boolean;
  /** The page works without it, as it does without a style sheet. */
  readonly isOptional?: boolean;
}

export interface Module {
  readonly state: "served" | "broken" | "missing";
  readonly imports: readonly Import[];
  /** Absent if they are unknown. */
  readonly exports?: ReadonlySet<string>;
}

export type Modules = ReadonlyMap<string, Module>;

/** Vite adds this to the URL of a module that has changed. It is the same module without. */
const TIMESTAMP = /\?t=\d{13}$|(?<=\?)t=\d{13}&|&t=\d{13}/;
const COMMENT = /\/\*[\s\S]*?\*\/|\/\/.*/g;
const WORKER = /(?<=["'`])\/[^"'`?\n]{1,500}\?worker_file&type=module(?=["'`])/g;
const MOST_FAULTS = 5;

const urlOf = (name: string, from: string): string | undefined =>
  URL.parse(name.replace(TIMESTAMP, ""), from)?.href.replace(/#.*/, "");

/** The module scripts and style sheets of a page. */
export function pageAt(url: string, html: string): Module {
  const tags = html.replace(/<!--[\s\S]*?(?:-->|$)/g, "").match(/<(?:script|link)\b[^<>]*>/gi) ?? [];
  const imports = tags.flatMap((tag) => {
    const [, kind] = /\b(?:type|rel)=["']?(module|stylesheet)\b/i.exec(tag) ?? [];
    const [, , quoted, bare] = /\s(?:src|href)=(?:(["'])(.*?)\1|([^\s>]+))/i.exec(tag) ?? [];
    const name = (quoted ?? bare)?.replaceAll("&amp;", "&");
    const target = kind && name && urlOf(name, url);
    return target ? { url: target, names: [], isOptional: kind.toLowerCase() === "stylesheet" } : [];
  });
  return { state: "served", imports };
}

/** `clause` is a statement up to its module's name, such as `import a, { b as c } from "`. */
function namesIn(clause: string): string[] {
  const listed = /\{([^}]*)\}/.exec(clause)?.[1]?.split(",") ?? [];
  const names = listed.flatMap((entry) => /^\s*([^\s"']+)/.exec(entry)?.[1] ?? []);
  return /^import\s+[^\s{*"',]+\s*(?:,|from\b)/.test(clause) ? ["default", ...names] : names;
}

export async function scriptAt(url: string, code: string): Promise<Module> {
  await init;
  const [found, exported] = parse(code);
  const imports = found.flatMap(({ n: name, ss: start, s: nameStart }) => {
    const target = name && urlOf(name, url);
    const clause = code.slice(start, nameStart).replace(COMMENT, " ");
    return target ? { url: target, names: namesIn(clause), passesAllOn: /^export\s*\*\s*from\b/.test(clause) } : [];
  });
  const workers = (code.match(WORKER) ?? []).map((name) => ({ url: new URL(name, url).href, names: [] }));
  return { state: "served", imports: [...imports, ...workers], exports: new Set(exported.map(({ n: name }) => name)) };
}

/** A module that was not read may export anything. */
function mayExport(modules: Modules, url: string, name: string): boolean {
  const sources = new Set([url]);
  for (const source of sources) {
    const { exports, imports = [] } = modules.get(source) ?? {};
    if (!exports || exports.has(name)) return true;
    for (const one of imports) if (one.passesAllOn && name !== "default") sources.add(one.url);
  }
  return false;
}

function faultsOf(modules: Modules, base: string, [url, { state, imports }]: [string, Module]): string[] {
  const fileOf = (one: string): string => oneLine(one.slice(base.length).replace(/^@fs|\?.*/g, ""));
  if (state === "broken") return [`${fileOf(url)} does not compile`];
  return imports.flatMap(({ url: target, names, isOptional }) => {
    // Vite keeps the old path of a file whose extension has changed.
    if (modules.get(target)?.state === "missing" && !isOptional)
      return `${fileOf(url)} imports ${fileOf(target)}, which is not there (if it was renamed, touch the importer)`;
    const lacking = names.filter((name) => !mayExport(modules, target, name)).join(", ");
    return lacking ? `${fileOf(url)} imports ${oneLine(lacking)}, which ${fileOf(target)} does not export` : [];
  });
}

/** Why the page cannot run, a line for each reason. Empty if nothing is wrong. */
export function faultsIn(modules: Modules, base: string): string {
  const faults = [...new Set([...modules].flatMap((entry) => faultsOf(modules, base, entry)))];
  const more = faults.length > MOST_FAULTS ? [`and ${faults.length - MOST_FAULTS} more`] : [];
  return [...faults.slice(0, MOST_FAULTS), ...more].join("\n");
}
