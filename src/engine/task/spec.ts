import { regexMatcher } from "../../streams/text/line-matcher.ts";

/** A command and how it was asked to run. */
export interface TaskSpec {
  readonly command: string;
  readonly cwd: string;
  readonly name?: string | undefined;
  /** Seconds from the start. */
  readonly timeout?: number | undefined;
  readonly waitFor?: string | undefined;
  readonly waitForRegex?: string | undefined;
  readonly server?: boolean | undefined;
  /** For a server: a port, or a URL on loopback. `$PORT` in it stands for a port of its own. */
  readonly ready?: string | undefined;
  /** It reruns when files change. */
  readonly watcher?: boolean | undefined;
  /** The ids or names of the tasks that it starts after. */
  readonly after?: readonly string[] | undefined;
  readonly stdin?: "pipe" | "pty" | undefined;
  readonly detach?: boolean | undefined;
  /** It is started again when it fails. */
  readonly respawn?: boolean | undefined;
  /** It stays up with nothing to wait for, as a worker does. It is ready once its first output has settled. */
  readonly service?: boolean | undefined;
  /** It gets a port in `PORT`, whatever `ready` says. */
  readonly ownPort?: boolean | undefined;
  /** A file of variables, relative to `cwd`, which is read at each start if it is there. */
  readonly envFile?: string | undefined;
  /** The person started it, or a task that it restarts, so it does not run as an agent's command. */
  readonly isForUser?: boolean | undefined;
  /** Typed as `!!command`: the model must never hear of it. */
  readonly isPrivate?: boolean | undefined;
}

/** Text or a regex to look for in a task's output. */
export interface Pattern {
  readonly text?: string | undefined;
  readonly regex?: string | undefined;
}

export const awaitedPattern = (spec: Pick<TaskSpec, "waitFor" | "waitForRegex">): Pattern | undefined =>
  spec.waitFor || spec.waitForRegex ? { text: spec.waitFor, regex: spec.waitForRegex } : undefined;

/** As `awaitedPattern`, but it throws if the pattern is not valid. */
export function checkedPattern(given: Pick<TaskSpec, "waitFor" | "waitForRegex">): Pattern | undefined {
  if (given.waitFor && given.waitForRegex)
    throw new Error("waitFor and waitForRegex cannot be combined: use one of them.");
  if (given.waitForRegex) regexMatcher(given.waitForRegex, "waitForRegex");
  return awaitedPattern(given);
}

/** It was asked to stay up, whatever its output or its input. */
export const isDeclaredService = ({ server, watcher, service, respawn }: TaskSpec): boolean =>
  Boolean(server || watcher || service || respawn);

/** Whether the task has a moment at which it is ready for use. */
export const becomesReady = (spec: TaskSpec): boolean =>
  Boolean(awaitedPattern(spec) || spec.stdin || isDeclaredService(spec));

/** A server may reload when files change, whether or not it was called a watcher. */
export const mayReload = (spec: TaskSpec): boolean => Boolean(spec.watcher || spec.server);

/** A service is meant to stay up. Any other task is a job, which is meant to end. */
export const isService = (spec: TaskSpec): boolean => becomesReady(spec) || Boolean(spec.detach);

/** A REPL or a debugger is typed into, and is of no use when it is started unasked. */
export const isInteractive = (spec: TaskSpec): boolean => spec.stdin !== undefined && !isDeclaredService(spec);

export const isSameCommand = (a: TaskSpec, b: TaskSpec): boolean =>
  a.command.trim() === b.command.trim() && a.cwd === b.cwd;

const PORT_VARIABLE = /\$PORT\b|\$\{PORT\}/g;

export const needsPort = ({ ownPort, ready = "" }: TaskSpec): boolean =>
  ownPort === true || ready.search(PORT_VARIABLE) >= 0;

/** `ready`, with a port in place of `$PORT`. */
export const readyWith = (ready: string | undefined, port: number | undefined): string | undefined =>
  port === undefined ? ready : ready?.replace(PORT_VARIABLE, String(port));

export interface Watch extends Pattern {
  /** How many lines to show before and after each match. */
  readonly context?: number | undefined;
  readonly repeat?: boolean | undefined;
  readonly killOnMatch?: boolean | undefined;
  readonly every?: number | undefined;
  readonly mute?: boolean | undefined;
}

/** The size of a notice's output, for a tool result. `noticeBytes: 0` is about notices alone. */
export const resultSize = (settings: TaskSettings): TaskSettings => ({
  ...settings,
  noticeBytes: settings.noticeBytes || 4096,
});

/** The settings that tasks obey. */
export interface TaskSettings {
  readonly maxTasks: number;
  readonly killGraceSeconds: number;
  readonly logLimitBytes: number;
  readonly memoryLimitBytes?: number;
  readonly defaultTimeoutSeconds: number;
  readonly noticeLines: number;
  readonly noticeBytes: number;
}
