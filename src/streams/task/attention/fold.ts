import { combineMatches } from "../matches.ts";
import { isUsersTask, type Task } from "../task.ts";
import type { AgentEvent, Attention, AttentionEvent, TaskAttentionEvent } from "./attention.ts";
import { type Bookmark, bookmarkOf, LOG_START } from "./bookmarks.ts";
import type { Batch, News, Notice } from "./news.ts";

const PAUSE_AFTER_ESC_MS = 10_000;
/** A wake-up between a prompt and its run would make Pi reject the prompt. */
const RUN_START_MS = 1000;
/** News that says that the task is running, and so is untrue once it has ended. */
const WHILE_RUNNING: readonly News["kind"][] = ["progress", "prompted", "reminder"];
const FROM_WATCH: readonly News["kind"][] = ["matched", "progress", "watch-failed"];

type Of<Type extends AttentionEvent["type"]> = Extract<AttentionEvent, { type: Type }>;

function withBookmark(state: Attention, task: Task, change: Partial<Bookmark>): Attention {
  const bookmark = state.bookmarks.get(task);
  return bookmark ? { ...state, bookmarks: new Map(state.bookmarks).set(task, { ...bookmark, ...change }) } : state;
}

const without = (state: Attention, task: Task, isDropped: (notice: Notice) => boolean): Attention => ({
  ...state,
  due: state.due.filter((notice) => notice.task !== task || !isDropped(notice)),
});

/** The person's own task wakes the model only through a watch that the model has set. A private one tells it nothing. */
function withNotice(state: Attention, notice: Notice): Attention {
  if (notice.task.spec.isPrivate) return state;
  const held = notice.held || (isUsersTask(notice.task) && !FROM_WATCH.includes(notice.kind));
  return { ...state, due: [...state.due, { ...notice, held }] };
}

const isReadPrompt = (news: News | undefined, { cursor }: Bookmark): boolean =>
  news?.kind === "prompted" && news.end <= cursor.offset;

/** Matches of one watch add up. Of any other kind, only the latest is worth telling. */
function afterNews(state: Attention, { task, news, held = false }: Of<"noticed">): Attention {
  const bookmark = bookmarkOf(state, task);
  if (isReadPrompt(news, bookmark)) return state;
  if (news.kind !== "matched") {
    const next = without(state, task, ({ kind }) => kind === news.kind);
    const notice = { task, kind: news.kind, held, away: false, news };
    return withNotice(news.kind === "watch-failed" ? withBookmark(next, task, { watchSpent: true }) : next, notice);
  }
  const earlier = state.due.find(
    (notice) => notice.task === task && notice.news?.kind === "matched" && notice.news.watch === news.watch,
  );
  const matches = earlier?.news?.kind === "matched" ? combineMatches(earlier.news.matches, news.matches) : news.matches;
  const away = matches.start < (bookmark.atResume?.logSize ?? 0);
  const notice = { task, kind: news.kind, held, away, news: { ...news, matches } };
  return withNotice(
    without(state, task, (other) => other === earlier),
    notice,
  );
}

function afterEnd(state: Attention, { task, outcome, isSecond, at }: Of<"ended">): Attention {
  const { toldAt, watch, atResume } = bookmarkOf(state, task);
  const next = without(state, task, ({ kind }) => kind === "ended" || WHILE_RUNNING.includes(kind));
  if (toldAt !== undefined && !isSecond) return next;
  // The result of the model's own kill says how the task ended, and of a private task it hears nothing.
  if (task.spec.isPrivate || (outcome.kind === "killed" && outcome.reason === "killed by agent"))
    return withBookmark(next, task, { toldAt: at });
  const notice: Notice = { task, kind: "ended", held: watch?.mute === true, away: atResume?.hadEnded ?? false };
  return withNotice(withBookmark(next, task, { toldAt: undefined }), notice);
}

function afterTaskEvent(state: Attention, event: TaskAttentionEvent): Attention {
  const { task } = event;
  const bookmark = bookmarkOf(state, task);
  switch (event.type) {
    case "listed":
      return { ...state, bookmarks: new Map(state.bookmarks).set(task, event.bookmark) };
    case "forgotten":
      return {
        ...without(state, task, () => true),
        bookmarks: new Map([...state.bookmarks].filter(([key]) => key !== task)),
      };
    case "read": {
      const next = withBookmark(state, task, {
        cursor: event.cursor,
        fingerprint: event.fingerprint,
        wasTruncated: false,
      });
      return without(next, task, ({ news }) => isReadPrompt(news, event));
    }
    case "truncated":
      // A cursor that lies within the shorter log may already belong to it. Its fingerprint will tell.
      if (bookmark.cursor.offset <= event.logSize) return state;
      return withBookmark(state, task, { cursor: LOG_START, fingerprint: undefined, wasTruncated: true });
    case "watchSet": {
      // A task's first pattern also covers its unread output.
      const isFirst = bookmark.watchFrom === undefined;
      const firstFrom = event.watch?.text || event.watch?.regex ? bookmark.cursor.offset : undefined;
      const watchFrom = isFirst ? firstFrom : event.logSize;
      return withBookmark(state, task, { watch: event.watch, watchFrom, watchSpent: false });
    }
    case "watchReading":
      return withBookmark(state, task, { watchesReading: (bookmark.watchesReading ?? 0) + event.change });
    case "noticed":
      return afterNews(state, event);
    case "killRequested":
      return without(state, task, ({ kind }) => kind === "matched");
    case "ended":
      return afterEnd(state, event);
    case "endRead": {
      const fill = (notice: Notice): Notice =>
        notice.task === task && !notice.news ? { ...notice, news: event.news } : notice;
      return { ...state, due: state.due.map(fill) };
    }
    case "endShown":
      return withBookmark(
        without(state, task, ({ kind }) => kind === "ended"),
        task,
        { toldAt: event.at },
      );
  }
}

const holdAll = (state: Attention): Attention => ({
  ...state,
  due: state.due.map((notice) => ({ ...notice, held: true })),
});

/** Puts the notices of lost messages back, held, but for those that have stopped being true or news. */
function restore(state: Attention, batches: readonly Batch[], wasConfirmed: boolean): Attention {
  const isStale = ({ task, kind }: Notice): boolean => {
    const isTold = bookmarkOf(state, task).toldAt !== undefined;
    const isEndDue = state.due.some((other) => other.task === task && other.kind === "ended");
    return kind === "ended"
      ? isEndDue || (isTold && !wasConfirmed)
      : WHILE_RUNNING.includes(kind) && (isTold || isEndDue);
  };
  const lost = batches.flatMap(({ notices }) => notices).filter((notice) => !isStale(notice));
  return { ...state, due: [...lost.map((notice) => ({ ...notice, held: true })), ...state.due] };
}

function afterArrival(state: Attention, { id, at }: Of<"arrived">): Attention {
  const batch = state.inFlight.find((other) => other.id === id);
  if (!batch) return state;
  const moved = {
    inFlight: state.inFlight.filter((other) => other !== batch),
    unanswered: [...state.unanswered, batch],
  };
  return batch.notices.reduce<Attention>(
    (next, { task, news }) => {
      if (news.kind === "ended") return withBookmark(next, task, { toldAt: at });
      if (news.kind !== "matched" || news.watch !== bookmarkOf(next, task).watch) return next;
      return withBookmark(next, task, { watchFrom: news.matches.end, watchSpent: !news.watch.repeat });
    },
    { ...state, ...moved },
  );
}

function afterAgentEvent(state: Attention, event: AgentEvent): Attention {
  switch (event.type) {
    case "agentIs":
      return state.agent === "aborted" && event.agent === "completed" ? state : { ...state, agent: event.agent };
    case "runExpected":
      return { ...state, pausedUntil: Math.max(state.pausedUntil, event.at + RUN_START_MS) };
    case "runStarted":
      return { ...state, agent: "running", pausedUntil: 0 };
    case "runSettled": {
      const next: Attention = { ...restore(state, state.inFlight, false), inFlight: [], agent: "idle" };
      if (event.aborted || state.agent === "aborted")
        return afterAgentEvent(next, { type: "interrupted", at: event.at });
      // After a provider failure, a wake-up would only fail again.
      return state.agent === "completed" ? next : holdAll(next);
    }
    case "interrupted":
      return { ...holdAll(state), pausedUntil: event.at + PAUSE_AFTER_ESC_MS };
    case "sent": {
      const taken = new Set<Notice>(event.batch.notices);
      return {
        ...state,
        due: state.due.filter((notice) => !taken.has(notice)),
        inFlight: [...state.inFlight, event.batch],
      };
    }
    case "arrived":
      return afterArrival(state, event);
    case "answered":
      return { ...state, unanswered: [] };
    case "branched": {
      const { kept = [], lost = [] } = Object.groupBy(state.unanswered, ({ id }) =>
        event.present.has(id) ? "kept" : "lost",
      );
      return { ...restore(state, lost, true), unanswered: kept };
    }
  }
}

export const foldAttention = (state: Attention, event: AttentionEvent): Attention =>
  "task" in event ? afterTaskEvent(state, event) : afterAgentEvent(state, event);
