import { combineMatches } from "../reading/matches.ts";
import { LOG_START } from "../reading/output.ts";
import type { Attention, AttentionEvent } from "./attention.ts";
import { type Bookmark, bookmarkOf } from "./bookmarks.ts";
import { afterAgentEvent } from "./fold-agent.ts";
import { afterOutageBegan, afterOutageEnded, afterRoundEnded, afterRoundShown } from "./fold-service.ts";
import { isAboutPort, type News, type Notice, WHILE_RUNNING, WHILE_UP } from "./news.ts";
import { withBookmark, withNotice, without } from "./updates.ts";

type Of<Type extends AttentionEvent["type"]> = Extract<AttentionEvent, { type: Type }>;

const isRead = (news: News | undefined, { cursor }: Bookmark): boolean =>
  (news?.kind === "prompted" || news?.kind === "logged-error") && news.end <= cursor.offset;

/** Matches of one watch add up. Of any other kind, only the latest is worth telling. */
function afterNews(state: Attention, { task, news, held = false }: Of<"noticed">): Attention {
  const bookmark = bookmarkOf(state, task);
  if (isRead(news, bookmark) || (news.kind === "idling" && bookmark.knowsIdling)) return state;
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
  const { toldAt, watch, atResume, killsWaiting = 0 } = bookmarkOf(state, task);
  const next = without(state, task, ({ kind }) => kind === "ended" || WHILE_RUNNING.includes(kind));
  if (toldAt !== undefined && !isSecond) return next;
  // The result of the model's own kill says how the task ended, and of a private task it hears nothing.
  const isInResult = killsWaiting > 0 && outcome.kind === "killed" && outcome.reason === "killed by agent";
  if (task.spec.isPrivate || isInResult) return withBookmark(next, task, { toldAt: at });
  const notice: Notice = { task, kind: "ended", held: watch?.mute === true, away: atResume?.hadEnded ?? false };
  return withNotice(withBookmark(next, task, { toldAt: undefined }), notice);
}

function afterRead(state: Attention, { task, cursor, fingerprint, isPartial }: Of<"read">): Attention {
  const before = bookmarkOf(state, task);
  const shownTo = isPartial ? before.shownTo : cursor.offset;
  const wholeTo = !isPartial && (before.wholeTo ?? 0) >= before.cursor.offset ? cursor.offset : before.wholeTo;
  const moved = withBookmark(state, task, { cursor, fingerprint, shownTo, wholeTo, wasTruncated: false });
  const next = without(moved, task, ({ news }) => isRead(news, { cursor }));
  const due = state.due.find((notice) => notice.task === task && notice.kind === "verdict")?.news;
  return due?.kind === "verdict" && due.round.end <= (shownTo ?? 0) ? afterRoundShown(next, task, due.round) : next;
}

export function foldAttention(state: Attention, event: AttentionEvent): Attention {
  switch (event.type) {
    case "listed":
      return { ...state, bookmarks: new Map(state.bookmarks).set(event.task, event.bookmark) };
    case "forgotten":
      return {
        ...without(state, event.task, () => true),
        bookmarks: new Map([...state.bookmarks].filter(([key]) => key !== event.task)),
      };
    case "read":
      return afterRead(state, event);
    case "roundEnded":
      return afterRoundEnded(state, event.task, event.round, event.isOwn);
    case "roundShown":
      return afterRoundShown(state, event.task, event.round);
    case "outageBegan":
      return afterOutageBegan(state, event.task, event.outage, event.isOwn);
    case "outageShown":
      return withBookmark(without(state, event.task, isAboutPort), event.task, { knowsOutage: true });
    case "idlingShown":
      return withBookmark(
        without(state, event.task, ({ kind }) => kind === "idling"),
        event.task,
        { knowsIdling: true },
      );
    case "outageEnded":
      return afterOutageEnded(state, event.task, event.port);
    case "truncated":
      // A cursor within the shorter log may have been set after the truncation. The next read checks its fingerprint.
      if (bookmarkOf(state, event.task).cursor.offset <= event.logSize) return state;
      return withBookmark(state, event.task, {
        cursor: LOG_START,
        fingerprint: undefined,
        shownTo: 0,
        wholeTo: 0,
        wasTruncated: true,
      });
    case "watchSet": {
      // A task's first pattern also covers its unread output.
      const bookmark = bookmarkOf(state, event.task);
      const isFirst = bookmark.watchFrom === undefined;
      const firstFrom = event.watch?.text || event.watch?.regex ? bookmark.cursor.offset : undefined;
      const watchFrom = isFirst ? firstFrom : event.logSize;
      return withBookmark(state, event.task, { watch: event.watch, watchFrom, watchSpent: false });
    }
    case "watchReading":
      return withBookmark(state, event.task, {
        watchesReading: (bookmarkOf(state, event.task).watchesReading ?? 0) + event.change,
      });
    case "noticed":
      return afterNews(state, event);
    case "crashed":
      return without(state, event.task, ({ kind }) => WHILE_UP.includes(kind));
    case "killRequested":
      return without(state, event.task, ({ kind }) => kind === "matched" || WHILE_RUNNING.includes(kind));
    case "killWaiting":
      return withBookmark(state, event.task, {
        killsWaiting: (bookmarkOf(state, event.task).killsWaiting ?? 0) + event.change,
      });
    case "ended":
      return afterEnd(state, event);
    case "endRead": {
      const fill = (notice: Notice): Notice =>
        notice.task === event.task && !notice.news ? { ...notice, news: event.news } : notice;
      return { ...state, due: state.due.map(fill) };
    }
    case "endShown":
      return withBookmark(
        without(state, event.task, ({ kind }) => kind === "ended"),
        event.task,
        { toldAt: event.at },
      );
    default:
      return afterAgentEvent(state, event);
  }
}
