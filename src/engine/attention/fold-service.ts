import type { Round } from "../../streams/rounds/rounds.ts";
import type { Outage } from "../task/events.ts";
import { isSameFailure } from "../task/standing.ts";
import type { Task } from "../task/task.ts";
import type { Attention } from "./attention.ts";
import { bookmarkOf } from "./bookmarks.ts";
import type { Notice } from "./news.ts";
import { isAboutPort } from "./news.ts";
import { withBookmark, withNotice, without } from "./updates.ts";

// The part of the attention reducer that decides what is told of watchers and servers. Only trouble that follows the
// model's own change wakes it: a person who saves half-typed code must not start a paid turn.

const isDue = ({ due }: Attention, task: Task, test: (notice: Notice) => boolean): boolean =>
  due.some((notice) => notice.task === task && test(notice));

export function afterRoundShown(state: Attention, task: Task, round: Round): Attention {
  const isCovered = ({ news }: Notice): boolean => news?.kind === "verdict" && news.round.number <= round.number;
  const isNewest = !round.chatter && round.number > (bookmarkOf(state, task).knownRound?.number ?? 0);
  return withBookmark(without(state, task, isCovered), task, isNewest ? { knownRound: round } : {});
}

/** The model's own watch has matched each of the round's errors. */
function isMatched({ state }: Task, { start, lines, summary = "" }: Round): boolean {
  const matches = state.matched?.newest;
  if (!matches || matches.start < start) return false;
  const errors = lines.filter(({ trouble, text }) => trouble && !summary.includes(text));
  return errors.length > 0 && errors.every(({ text }) => matches.lines.some((line) => line.includes(text.trim())));
}

export function afterRoundEnded(state: Attention, task: Task, round: Round, isOwn: boolean): Attention {
  const { knownRound, shownTo = 0 } = bookmarkOf(state, task);
  if (round.end <= shownTo || round.number <= (knownRound?.number ?? 0)) return afterRoundShown(state, task, round);
  // What is on its way to the model counts as known, or a quick change back would go untold.
  const sent = state.inFlight
    .flatMap(({ notices }) => notices)
    .findLast((one) => one.task === task && one.kind === "verdict");
  const known = sent?.news.kind === "verdict" ? sent.news.round : knownRound;
  const wakes =
    round.verdict === "failed" && (isOwn || isDue(state, task, ({ kind, held }) => kind === "verdict" && !held));
  if (!wakes && !round.crashed && isMatched(task, round)) return afterRoundShown(state, task, round);
  // A server that was said to be up has as good as passed.
  const knownVerdict = known?.verdict ?? (task.spec.watcher ? undefined : "passed");
  const isNews = round.verdict !== knownVerdict || (wakes && !isSameFailure(round, known));
  const next = without(state, task, ({ kind }) => kind === "verdict");
  return isNews
    ? withNotice(next, { task, kind: "verdict", held: !wakes, away: false, news: { kind: "verdict", round } })
    : next;
}

export function afterOutageBegan(state: Attention, task: Task, outage: Outage, isOwn: boolean): Attention {
  const { knowsOutage, knownRound } = bookmarkOf(state, task);
  const next = without(state, task, isAboutPort);
  // The model may have read of the crash already, as its watcher's verdict.
  const held = !isOwn || knownRound?.verdict === "failed";
  return knowsOutage
    ? next
    : withNotice(next, {
        task,
        kind: "stopped-listening",
        held,
        away: false,
        news: { kind: "stopped-listening", outage },
      });
}

/** The model is told that an outage is over only if it was told of the outage. */
export function afterOutageEnded(state: Attention, task: Task, port?: number): Attention {
  const next = without(state, task, isAboutPort);
  const isSent = state.inFlight.some(({ notices }) =>
    notices.some((one) => one.task === task && one.kind === "stopped-listening"),
  );
  if (!bookmarkOf(state, task).knowsOutage && !isSent) return next;
  return withNotice(next, { task, kind: "listening", held: true, away: false, news: { kind: "listening", port } });
}
