import type { AgentEvent, Attention } from "./attention.ts";
import { bookmarkOf } from "./bookmarks.ts";
import { afterRoundShown } from "./fold-service.ts";
import { type Batch, isAboutPort, type Notice, WHILE_RUNNING } from "./news.ts";
import { withBookmark } from "./updates.ts";

// The part of the attention reducer that follows the conversation.

const PAUSE_AFTER_ESC_MS = 10_000;
/** A wake-up between a prompt and its run would make Pi reject the prompt. */
const RUN_START_MS = 1000;

const holdAll = (state: Attention): Attention => ({
  ...state,
  due: state.due.map((notice) => ({ ...notice, held: true })),
});

/** Makes the notices of lost messages due again, and held. Those that are outdated or known by now are dropped. */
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

function afterArrival(state: Attention, { id, at }: Extract<AgentEvent, { type: "arrived" }>): Attention {
  const batch = state.inFlight.find((other) => other.id === id);
  if (!batch) return state;
  const moved = {
    inFlight: state.inFlight.filter((other) => other !== batch),
    unanswered: [...state.unanswered, batch],
  };
  return batch.notices.reduce<Attention>(
    (next, { task, news }) => {
      if (news.kind === "ended" || news.kind === "ended-earlier") return withBookmark(next, task, { toldAt: at });
      if (news.kind === "verdict") return afterRoundShown(next, task, news.round);
      if (isAboutPort(news)) return withBookmark(next, task, { knowsOutage: news.kind !== "listening" });
      if (news.kind !== "matched" || news.watch !== bookmarkOf(next, task).watch) return next;
      return withBookmark(next, task, { watchFrom: news.matches.end, watchSpent: !news.watch.repeat });
    },
    { ...state, ...moved },
  );
}

export function afterAgentEvent(state: Attention, event: AgentEvent): Attention {
  switch (event.type) {
    case "agentIs":
      return { ...state, agent: event.agent };
    case "callTerminates":
      return { ...state, terminating: new Set(state.terminating).add(event.toolCallId) };
    case "runExpected":
      return { ...state, pausedUntil: Math.max(state.pausedUntil, event.at + RUN_START_MS) };
    case "runStarted":
      return { ...state, agent: "running", pausedUntil: 0, terminating: new Set() };
    case "runSettled": {
      const next: Attention = {
        ...restore(state, state.inFlight, false),
        inFlight: [],
        agent: "idle",
      };
      if (event.aborted || state.agent === "aborted")
        return afterAgentEvent(next, { type: "interrupted", at: event.at });
      // After a provider failure a wake-up would only fail again, and after a gate's `terminate` it would overrule that.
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
