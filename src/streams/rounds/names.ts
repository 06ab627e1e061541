/**
 * `[web] `, `web | ` or `web:dev: `, as a runner of several commands puts before each line. A time, a log level and
 * a test runner's own labels are no names.
 */
const NAME =
  /^(?!\[?(?:info|warn|warning|error|debug|fatal|ok|pass|passed|fail|failed|stdout|stderr)\b)(?:\[([\w-]{1,30})\]|([a-z][\w.-]{0,30}) +\||([@a-z][\w/-]{0,40}:[a-z][\w-]{0,20}):) /i;

/** The name of the command that printed a line of a shared log. */
export const nameIn = (text: string): string | undefined => NAME.exec(text)?.slice(1).find(Boolean);

export const withoutName = (text: string): string => text.replace(NAME, "");
