import { splitPrefix } from "../text/prefix.ts";

export const MOST_NAMES = 32;
/** pnpm prints `api dev$ tsc --watch` as it starts a command, and then `api dev:` before each of its lines. */
const ANNOUNCEMENT = /^(\S+ [\w:.-]+)\$ \S/;
const TWO_WORDS = /^\S+ \S+:(?= |$)/;

export interface Named {
  /** A runner's name for the command that printed the line. */
  readonly source: string | undefined;
  /** The line without its prefix. An announcement has none. */
  readonly text: string;
}

/** Finds which command printed a line. A name such as `api dev:` looks like prose until the runner has announced it. */
export class Names {
  readonly #announced = new Set<string>();

  read(line: string): Named {
    const [, announced] = ANNOUNCEMENT.exec(line) ?? [];
    if (announced && this.#announced.size < MOST_NAMES) {
      this.#announced.add(`${announced}:`);
      return { source: `${announced}:`, text: "" };
    }
    const { source, text } = splitPrefix(line);
    // A runner's name for a command comes first. A name after a time is the command's own tag.
    if (source) return { source: line.startsWith(source) && !source.startsWith("#") ? source : undefined, text };
    const [name = ""] = TWO_WORDS.exec(line) ?? [];
    return this.#announced.has(name) ? { source: name, text: line.slice(name.length + 1) } : { source, text };
  }
}
