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
  /** Typed as `!!command`: the model must never hear of it. */
  readonly isPrivate?: boolean | undefined;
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
  readonly noticeLines: number;
  readonly noticeBytes: number;
}
