import { matchesGlob, resolve, sep } from "node:path";

const MAGIC = /[*?[{]|[+@!]\(/;
const SEPARATOR = sep === "/" ? "/" : /[/\\]/;

/** What is left of a glob to match below a folder. After a `**` there are several ways to go on. */
export type Remainders = readonly (readonly string[])[];

/** The folder that a glob names before its first wildcard, and the rest of it. */
export function parseGlob(glob: string, cwd: string): { base: string; remainders: Remainders } {
  if (typeof glob !== "string" || glob === "") throw new RangeError("tailFiles: the glob must be a string, not empty");
  if (/\{[^}]*\//.test(glob)) throw new RangeError(`tailFiles: braces cannot hold a "/", as in ${glob}`);
  const parts = glob.split(SEPARATOR);
  const wild = parts.findIndex((part, index) => MAGIC.test(part) || index === parts.length - 1);
  const rest = parts.slice(wild).filter((part) => part !== "" && part !== ".");
  if (rest.includes("..")) throw new RangeError(`tailFiles: ".." cannot follow a wildcard, as in ${glob}`);
  if (parts.at(-1) === "" || rest.length === 0)
    throw new RangeError(`tailFiles: ${glob} names a folder. End it with a file's name, or *`);
  return { base: resolve(cwd, [...parts.slice(0, wild), "."].join("/")), remainders: [rest] };
}

function step(parts: readonly string[], name: string, isLink: boolean): Remainders {
  const [part, ...rest] = parts;
  if (part === undefined) return [];
  if (part !== "**") return matchesGlob(name, part) ? [rest] : [];
  // As in a shell, it passes over hidden names. Links can form a loop, and packages can be most of a tree.
  const isHidden = name.startsWith(".");
  const deeper = isHidden || isLink || name === "node_modules" ? [] : [parts];
  return [...deeper, ...(rest.length > 0 ? step(rest, name, isLink) : isHidden ? [] : [[]])];
}

/** What is left once a folder's entry has been matched. An empty remainder is a whole match. */
export function remaindersAfter(remainders: Remainders, name: string, isLink: boolean): Remainders {
  const all = remainders.flatMap((parts) => step(parts, name, isLink));
  return [...new Map(all.map((parts) => [parts.length, parts])).values()];
}
