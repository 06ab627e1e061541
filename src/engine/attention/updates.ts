import type { Task } from "../task/task.ts";
import type { Attention } from "./attention.ts";
import type { Bookmark } from "./bookmarks.ts";
import type { Notice } from "./news.ts";

// The steps that the parts of the attention reducer share.

export function withBookmark(state: Attention, task: Task, change: Partial<Bookmark>): Attention {
  const bookmark = state.bookmarks.get(task);
  return bookmark ? { ...state, bookmarks: new Map(state.bookmarks).set(task, { ...bookmark, ...change }) } : state;
}

export const without = (state: Attention, task: Task, isDropped: (notice: Notice) => boolean): Attention => ({
  ...state,
  due: state.due.filter((notice) => notice.task !== task || !isDropped(notice)),
});

/** What the model has asked for or, in the case of a verdict or an outage that is not held, has caused. */
const ASKED_OR_CAUSED_BY_MODEL: readonly Notice["kind"][] = [
  "matched",
  "progress",
  "watch-failed",
  "verdict",
  "stopped-listening",
];

/** The person's own task wakes the model only with those kinds of news. A private one tells it nothing. */
export function withNotice(state: Attention, notice: Notice): Attention {
  if (notice.task.spec.isPrivate) return state;
  const held = notice.held || (notice.task.facts.isUsers && !ASKED_OR_CAUSED_BY_MODEL.includes(notice.kind));
  return { ...state, due: [...state.due, { ...notice, held }] };
}
