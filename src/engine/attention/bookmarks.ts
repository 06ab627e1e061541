import { distinctUntilChanged, filter, map, type Observable } from "rxjs";
import type { Cursor } from "../../streams/log/page.ts";
import type { Round } from "../../streams/rounds/rounds.ts";
import { LOG_START } from "../reading/output.ts";
import type { Watch } from "../task/spec.ts";
import type { Task } from "../task/task.ts";

/** What one session's model has read, asked for and been told about a task. A detached task's is kept on disk. */
export interface StoredBookmark {
  readonly cursor: Cursor;
  /** Of the bytes just before the cursor. If they change, the log was truncated and has grown again. */
  readonly fingerprint?: string | undefined;
  readonly watch?: Watch | undefined;
  /** Where the watch reads from. Unset until the task's first pattern. */
  readonly watchFrom?: number | undefined;
  readonly watchSpent?: boolean | undefined;
  /** When the model was told of the end. */
  readonly toldAt?: number | undefined;
  /** Stored so that the person's own task is still theirs in a resumed session. */
  readonly startedBy?: "user" | undefined;
}

export interface Bookmark extends StoredBookmark {
  /** The cursor went back to the start, and the model has yet to hear why. */
  readonly wasTruncated?: boolean;
  /** The end of the last read that was shown whole, and how far the model has seen the log from its start with no gaps. */
  readonly shownTo?: number;
  readonly wholeTo?: number;
  /** The newest round whose verdict the model has. */
  readonly knownRound?: Round;
  /** The model believes that the server is not listening. */
  readonly knowsOutage?: boolean;
  /** The model has been told that the job is idle, and will not end. */
  readonly knowsIdling?: boolean;
  /** How many watches are still reading the log. One that was replaced reads on to the point where that happened. */
  readonly watchesReading?: number;
  /** How many of the model's own kills are waiting for the task's end, to give it in their result. */
  readonly killsWaiting?: number;
  /** It ended before the session was resumed, and is known from the journal. */
  readonly isRecalled?: true;
  /** How a detached task stood when a resumed session picked it up again. */
  readonly atResume?: { readonly hadEnded: boolean; readonly logSize: number };
}

export interface HasBookmarks {
  readonly bookmarks: ReadonlyMap<Task, Bookmark>;
}

export const UNREAD: Bookmark = { cursor: LOG_START };

export const bookmarkOf = ({ bookmarks }: HasBookmarks, task: Task): Bookmark => bookmarks.get(task) ?? UNREAD;

export const bookmarksOf = ({ states }: { states: Observable<HasBookmarks> }, task: Task): Observable<Bookmark> =>
  states.pipe(
    map(({ bookmarks }) => bookmarks.get(task)),
    filter((bookmark) => bookmark !== undefined),
    distinctUntilChanged(),
  );
