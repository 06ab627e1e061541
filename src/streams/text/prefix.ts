// What runners and loggers put before the text of a line.

const DATE = /[\d/-]{8,10}[T ]|\w{3} [ \d]\d /.source;
const CLOCK = /\d\d?:\d\d:\d\d[\d.,:Z+-]{0,16}(?:\s?[AP]M)?/.source;
const TIME = `\\[?(?:${DATE})?${CLOCK}(?: [+-]\\d{4})?\\]? `;
/** `web-1 |`, `pkg:build:`, `packages/a build:`, `[web]` and `#72`. */
const SOURCE = [
  /[a-z][\w.-]* +\|/,
  /[@a-z][\w/.-]*(?::[a-z][\w-]*)+:/,
  /[\w.-]+\/[\w/.@-]+ [a-z][\w:-]*:/,
  /\[[\w/.:@-]+\]/,
  /#\d+/,
]
  .map(({ source }) => source)
  .join("|");
/** A log level and a test runner's own labels are no sources. */
const LEVEL = "(?:err|error|warn|warning|fail|failed|fatal|info|debug|ok|pass|passed|stdout|stderr)";
const CAPITAL_LEVEL = /\[\w*(?:ERR|Err|Exc|WARN|Warn|FAIL|Fail|FATAL|Fatal|CRIT|PANIC|INFO|DEBUG|OK|PASS|RUN|SKIP)/
  .source;
const NO_LEVEL = `(?!${LEVEL}\\W|${CAPITAL_LEVEL})(${SOURCE})(?<!\\b${LEVEL}\\W{1,3})`;
const PREFIX = new RegExp(`^(?:${TIME})?(?:${NO_LEVEL}(?: |$)(?:${TIME}|(?<=\\d )\\d+\\.\\d+ )?)?`);
const LONGEST_PREFIX = 400;
/** More times, tags, log levels and ornaments. */
const LEAD = new RegExp(
  `^(?:\\[[^\\]]{0,40}\\](?= *\\S)|\\d[\\d/-]{7,9}[T, ]+|${CLOCK}|(?:INFO|LOG|info)\\b|<\\w>|[^\\p{L}\\d])*`,
  "u",
);

/** A line without its prefix, which would hide its indentation and its first word. */
export interface Unprefixed {
  /** What a runner put before `text`: a time, the name of the program that printed it, or both. */
  readonly prefix: string;
  /** That name alone, as it was printed. */
  readonly source: string | undefined;
  readonly text: string;
}

export function splitPrefix(line: string): Unprefixed {
  const [prefix = "", source] = PREFIX.exec(line.slice(0, LONGEST_PREFIX)) ?? [];
  return { prefix, source, text: line.slice(prefix.length) };
}

/** What a line says: its text from the first word that is no time, tag or log level. */
export const messageIn = (text: string): string => text.replace(LEAD, "");
