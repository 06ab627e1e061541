import type { Outcome } from "../../process/execution.ts";
import type { Cursor } from "../../streams/log/page.ts";
import type { Round } from "../../streams/rounds/rounds.ts";
import type { Outage } from "../task/events.ts";
import type { Watch } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import type { Bookmark, HasBookmarks } from "./bookmarks.ts";
import type { Batch, EndNews, News, Notice } from "./news.ts";

/**
 * All that decides whether the model hears of something exactly once: what it has read and been told, what is due, and
 * what is on its way. A notice is in `due`, then `inFlight`, then `unanswered`, and goes back if its message is lost.
 */
export interface Attention extends HasBookmarks {
  readonly due: readonly Notice[];
  /** Handed to Pi, and not yet seen in the conversation. */
  readonly inFlight: readonly Batch[];
  /** In the conversation, and not yet answered by the model. */
  readonly unanswered: readonly Batch[];
  /** `loading`: the extension is starting or reloading. The last three say how a run that is winding down went. */
  readonly agent: "loading" | "idle" | "running" | "completed" | "aborted" | "terminated";
  /** The calls of this turn whose result asks for the run to end, as a permission gate's can. */
  readonly terminating: ReadonlySet<string>;
  /** No wake-ups before this time. */
  readonly pausedUntil: number;
}

/** What has happened to one task, or has been shown of it. */
type TaskAttentionEvent = { readonly task: Task } & (
  | { readonly type: "listed"; readonly bookmark: Bookmark }
  | { readonly type: "forgotten" }
  /** `isPartial`: the position moved past output that the model was not shown. */
  | {
      readonly type: "read";
      readonly cursor: Cursor;
      readonly fingerprint?: string | undefined;
      readonly isPartial?: boolean;
    }
  /** A watcher's round has ended. `isOwn`: it is the answer to a change of the model's. */
  | { readonly type: "roundEnded"; readonly round: Round; readonly isOwn: boolean }
  /** A tool result has given the model a round's verdict, or that a server is not listening. */
  | { readonly type: "roundShown"; readonly round: Round }
  | { readonly type: "outageShown" }
  /** A run has failed, and another is to follow. */
  | { readonly type: "crashed" }
  | { readonly type: "idlingShown" }
  | { readonly type: "outageBegan"; readonly outage: Outage; readonly isOwn: boolean }
  | { readonly type: "outageEnded"; readonly port?: number }
  | { readonly type: "truncated"; readonly logSize: number }
  | { readonly type: "watchSet"; readonly watch: Watch | undefined; readonly logSize: number }
  | { readonly type: "watchReading"; readonly change: 1 | -1 }
  | { readonly type: "noticed"; readonly news: Exclude<News, EndNews>; readonly held?: boolean }
  | { readonly type: "killRequested" }
  | { readonly type: "killWaiting"; readonly change: 1 | -1 }
  | { readonly type: "ended"; readonly outcome: Outcome; readonly isSecond: boolean; readonly at: number }
  | { readonly type: "endRead"; readonly news: EndNews }
  /** A tool result has given the model both the end and the final output. */
  | { readonly type: "endShown"; readonly at: number }
);

/** What has happened in the conversation. */
export type AgentEvent =
  | { readonly type: "agentIs"; readonly agent: Attention["agent"] }
  /** A prompt has been submitted or a wake-up sent, and its run is about to start. */
  | { readonly type: "runExpected"; readonly at: number }
  | { readonly type: "runStarted" }
  | { readonly type: "callTerminates"; readonly toolCallId: string }
  | { readonly type: "runSettled"; readonly aborted: boolean; readonly at: number }
  /** Esc, outside a run. */
  | { readonly type: "interrupted"; readonly at: number }
  | { readonly type: "sent"; readonly batch: Batch }
  | { readonly type: "arrived"; readonly id: string; readonly at: number }
  | { readonly type: "answered" }
  /** The conversation has moved to another branch, which holds these messages. */
  | { readonly type: "branched"; readonly present: ReadonlySet<unknown> };

export type AttentionEvent = TaskAttentionEvent | AgentEvent;

export const NOTHING_HEARD: Attention = {
  bookmarks: new Map(),
  due: [],
  inFlight: [],
  unanswered: [],
  agent: "loading",
  terminating: new Set(),
  pausedUntil: 0,
};

export const awaitsEndText = ({ due }: Attention, task: Task): boolean =>
  due.some((notice) => notice.task === task && notice.news === undefined);
