import type { ErrorCount } from "../../streams/digest/tally.ts";
import type { Round } from "../../streams/rounds/rounds.ts";
import type { Matches } from "../reading/matches.ts";
import type { Idling, Outage } from "../task/events.ts";
import type { Watch } from "../task/spec.ts";
import type { Task } from "../task/task.ts";

export interface EndNews {
  readonly kind: "ended";
  readonly output: string;
  /** `errors` is a tail below the errors that came before it. */
  readonly form: "whole" | "tail" | "errors" | "digest" | "unavailable";
  /** What the model had read is left out. */
  readonly isRest?: boolean;
  readonly errors?: ErrorCount | undefined;
}

/**
 * News of which all tasks share one line: a task that ended before the session was resumed or forked, one that was kept
 * from the previous session, and another session's detached task in this folder.
 */
const SUMMARY_KINDS = ["ended-earlier", "kept", "detached-here"] as const;
export type SummaryKind = (typeof SUMMARY_KINDS)[number];

export const isSummaryKind = (kind: string): kind is SummaryKind => SUMMARY_KINDS.some((known) => known === kind);

/** Something about a task that the model should hear. */
export type News =
  | EndNews
  | { readonly kind: "matched"; readonly watch: Watch; readonly matches: Matches }
  | { readonly kind: "watch-failed"; readonly error: string }
  | { readonly kind: "progress"; readonly newBytes: number; readonly output: string; readonly busy?: boolean }
  | { readonly kind: "prompted"; readonly prompt: string; readonly end: number }
  /** A server that goes on serving has logged an error, which ends at the offset `end`. */
  | { readonly kind: "logged-error"; readonly output: string; readonly end: number }
  | { readonly kind: "idling"; readonly why: Idling; readonly output: string }
  | { readonly kind: "verdict"; readonly round: Round }
  | { readonly kind: "stopped-listening"; readonly outage: Outage }
  | { readonly kind: "listening"; readonly port: number | undefined }
  /** `code` and `output` are those of the run that failed. */
  | { readonly kind: "respawned"; readonly code: number; readonly wasSentSigkill?: boolean; readonly output: string }
  | { readonly kind: "reminder" }
  | { readonly kind: SummaryKind };

/** News that is due. */
export interface Notice {
  readonly task: Task;
  readonly kind: News["kind"];
  /** A held notice wakes nobody. It rides along with the next request. */
  readonly held: boolean;
  /** It happened with no Pi running. */
  readonly away: boolean;
  /** Absent while the log is still being read. */
  readonly news?: News;
}

export type ReadyNotice = Notice & { readonly news: News };

/** Notices that were handed to Pi as one message. */
export interface Batch {
  readonly id: string;
  readonly notices: readonly ReadyNotice[];
}

/** News that is untrue once the run that it is about has crashed. */
export const WHILE_UP: readonly News["kind"][] = [
  "prompted",
  "verdict",
  "logged-error",
  "stopped-listening",
  "listening",
  "respawned",
];

/** News that says that the task is running, and so is untrue once it has ended. */
export const WHILE_RUNNING: readonly News["kind"][] = [...WHILE_UP, "progress", "reminder", "kept", "idling"];

export const isAboutPort = ({ kind }: Pick<Notice, "kind">): boolean =>
  kind === "stopped-listening" || kind === "listening";
