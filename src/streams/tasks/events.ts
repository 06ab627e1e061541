// The plain data that passes between this extension and others on `pi.events`.
import type { TaskAnnouncement } from "../task-announcement.ts";

/** A task's facts at one moment: the data of `bg:state`, of the replies and of `followTasks`. */
export interface TaskInfo extends Omit<TaskAnnouncement, "type" | "lines" | "matches"> {
  readonly startedBy: "model" | "user";
  /** What its start waits for has happened: a port, a text or a first verdict. A plain job is never ready. */
  readonly ready: boolean;
  /** The ports that it was last seen to listen on. */
  readonly ports: readonly number[];
  /** A server runs, but its port has closed and stayed closed. */
  readonly portLost: boolean;
  /** How often `respawn` has started its command again. */
  readonly restarts: number;
  /** More may be written to the log. That can be so after the task's end. */
  readonly logOpen: boolean;
  /** A running watcher's newest round. */
  readonly round?: {
    readonly number: number;
    readonly verdict: "passed" | "failed" | "unclear";
    /** It is about the files as they are at this moment. If not, they have changed or may have. */
    readonly fresh: boolean;
    /** The line that gave the verdict. */
    readonly summary?: string;
  };
}

export type TaskReply =
  { readonly task: TaskInfo; readonly error?: undefined } | { readonly task?: undefined; readonly error: string };

/** The arguments of the `bash` tool. */
export interface BashArguments {
  readonly command: string;
  readonly timeout?: number;
  /** It makes no difference here: the command always runs in the background. */
  readonly background?: boolean;
  readonly waitFor?: string;
  readonly waitForRegex?: string;
  readonly name?: string;
  readonly server?: boolean;
  readonly ready?: string;
  readonly watcher?: boolean;
  readonly after?: readonly string[];
  readonly stdin?: "none" | "pipe" | "pty";
  readonly respawn?: boolean;
  readonly detach?: boolean;
  readonly cwd?: string;
}

/** What the extension emits, by channel. */
export interface TaskEvents {
  "bg:task": TaskAnnouncement;
  "bg:state": TaskInfo;
}

/** What other extensions may emit, by channel. */
export interface TaskRequests {
  "bg:list": { reply(tasks: TaskAnnouncement[]): unknown };
  "bg:states": { reply(tasks: TaskInfo[]): unknown };
  "bg:start": { readonly args: BashArguments; reply?(answer: TaskReply): unknown };
  "bg:kill": { readonly id: string; reply?(answer: TaskReply): unknown };
  "bg:follow": { readonly path: string; readonly name?: string; reply?(answer: TaskReply): unknown };
}
