import type { Absorb } from "../errors.ts";

/** A command and how it was asked to run. */
export interface TaskSpec {
  readonly command: string;
  readonly cwd: string;
  readonly name?: string | undefined;
  /** Seconds from the start. */
  readonly timeout?: number | undefined;
  readonly waitFor?: string | undefined;
  readonly server?: boolean | undefined;
  readonly stdin?: "pipe" | "pty" | undefined;
  readonly detach?: boolean | undefined;
}

/** A service is meant to stay up. Any other task is a job, which is meant to end. */
export const isService = ({ waitFor, server, stdin, detach }: TaskSpec): boolean =>
  Boolean(waitFor || server || stdin || detach);

export interface Watch {
  readonly text?: string | undefined;
  readonly regex?: string | undefined;
  readonly repeat?: boolean | undefined;
  readonly killOnMatch?: boolean | undefined;
  readonly every?: number | undefined;
  readonly mute?: boolean | undefined;
}

/** The settings that tasks obey. */
export interface TaskSettings {
  readonly killGraceSeconds: number;
  readonly logLimitBytes: number;
  readonly defaultTimeoutSeconds: number;
  readonly maxTasks: number;
  readonly noticeLines: number;
  readonly noticeBytes: number;
}

/** Appends an event to the debug log. */
export type Debug = (event: string, fields?: Record<string, unknown>) => void;

/** What a task needs of its session. */
export interface TaskHost {
  readonly id: string;
  readonly settings: TaskSettings;
  readonly debug: Debug;
  readonly absorb: Absorb;
}

/** The verbs of `/bg`, which no task may be named after. */
export const VERBS: readonly string[] = ["tail", "log", "kill", "attach", "run", "now", "list"];
const MAX_NAME_CHARACTERS = 64;

export function checkName(name: string): void {
  if (name.length > MAX_NAME_CHARACTERS || !name.isWellFormed() || /[\p{Cc}\p{Zl}\p{Zp}|]/u.test(name)) {
    throw new Error(`Invalid name: use one line of at most ${MAX_NAME_CHARACTERS} characters, without "|".`);
  }
  if (/^(bg-\d+|pool-[\da-f]{8})$/i.test(name) || VERBS.includes(name.toLowerCase())) {
    throw new Error(`Invalid name "${name}": ids such as bg-1, and the words ${VERBS.join(", ")}, are reserved.`);
  }
}
