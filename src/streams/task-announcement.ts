/** The plain data of a `bg:task` event on `pi.events`. */
export interface TaskAnnouncement {
  readonly type: "started" | "matched" | "ended";
  readonly sessionId: string;
  readonly taskId: string;
  readonly name?: string;
  readonly command: string;
  readonly cwd: string;
  /** The provider's label, for a task that runs elsewhere. */
  readonly location?: string;
  /** The plain log. It becomes `logPath.gz` once the task is over, so read it with `orGzipped`. */
  readonly logPath: string;
  /** For `stripMarkers`. */
  readonly nonce: string;
  readonly state: "waiting" | "running" | "exited" | "killed" | "unknown" | "disconnected";
  readonly exitCode?: number;
  /** Why it was killed. */
  readonly reason?: string;
  /** It has ended, but processes that it left may still write to the log. */
  readonly leftProcesses?: boolean;
  /** With `matched`: the first lines of the burst, and how many matched in all. */
  readonly lines?: readonly string[];
  readonly matches?: number;
}
