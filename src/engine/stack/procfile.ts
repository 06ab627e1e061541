import { oneLine } from "../../streams/text/clean.ts";
import { RESERVED_NAMES } from "../starting/admission.ts";
import type { Declaration, StartRequest } from "../starting/request.ts";
import { invalidStack } from "../starting/request.ts";

const LINE = /^([\w-]+):\s*(\S.*)$/s;
/** Printing it is no use of it. */
const USES_PORT = /\$\{?PORT\b(?<!\b(?:echo|printf)\b[^;&|]{0,200})/;
const MOST_SKIPPED_SHOWN = 5;

function requestOf(name: string, command: string): StartRequest {
  return {
    // `log: tail -f …` is common, and `log` is a verb of /bg. Foreman calls it log.1 too.
    name: RESERVED_NAMES.includes(name.toLowerCase()) ? `${name}.1` : name,
    command,
    // Nothing else says which lines are meant to listen.
    server: name.toLowerCase() === "web" || USES_PORT.test(command) || undefined,
    service: true,
    ownPort: true,
    envFile: ".env",
  };
}

/** Throws if two lines have one name, in any letter case. */
function checkNames(source: string, lines: readonly { line: string; number: number }[]): void {
  const firstAt = new Map<string, number>();
  for (const { line, number } of lines) {
    const name = LINE.exec(line)?.[1];
    if (!name) continue;
    const first = firstAt.get(name.toLowerCase());
    if (first) {
      throw invalidStack(source, `Lines ${first} and ${number} have the same name, "${oneLine(name, 80)}".`);
    }
    firstAt.set(name.toLowerCase(), number);
  }
}

/** Reads the lines that Foreman does. Foreman passes over any other in silence, and we say which. */
export function parseProcfile(source: string, text: string): Declaration {
  const lines = text.split(/\r\n?|\n/).map((line, index) => ({ line: line.trimEnd(), number: index + 1 }));
  checkNames(source, lines);
  const requests = lines.flatMap(({ line }) => {
    const [, name, command] = LINE.exec(line) ?? [];
    return name && command ? requestOf(name, command) : [];
  });
  const skipped = lines.filter(({ line }) => !/^\s*(#|$)/.test(line) && !LINE.test(line));
  const remarks = skipped
    .slice(0, MOST_SKIPPED_SHOWN)
    .map(
      ({ line, number }) =>
        `Line ${number} of ${source} is skipped, as it does not start with "name: command": ${oneLine(line, 60)}`,
    );
  if (skipped.length > remarks.length) remarks.push(`So are ${skipped.length - remarks.length} more.`);
  return { source, requests, remarks };
}
