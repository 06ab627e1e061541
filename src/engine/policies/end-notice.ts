import { concat, concatMap, filter, map, merge, of, switchMap, take } from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { lastBytes } from "../../streams/text/clip.ts";
import { awaitsEndText } from "../attention/attention.ts";
import { type Bookmark, bookmarkOf } from "../attention/bookmarks.ts";
import type { EndNews } from "../attention/news.ts";
import type { TaskSettings } from "../task/spec.ts";
import { hasFailed, runOf, wasKilledOnRequest } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, tell } from "./policy.ts";

const EARLIER_ERROR_BYTES = 600;
const BEFORE_LAST_LINES = "\n[Last lines:]\n";

/** The last lines of a task that did not fail, below any errors that it printed before them. */
async function lastLines({ output }: Task, { noticeLines, noticeBytes }: TaskSettings, from: number): Promise<EndNews> {
  const { text, isWhole } = await output.foldedTail({ maxLines: noticeLines, maxBytes: noticeBytes }, from);
  if (isWhole) return { kind: "ended", output: text, form: "whole" };
  const errors = await output.errorsBeyond(text, Math.min(EARLIER_ERROR_BYTES, Math.floor(noticeBytes / 2)), from);
  if (!errors) return { kind: "ended", output: text, form: "tail" };
  const head = errors + BEFORE_LAST_LINES;
  return { kind: "ended", output: head + lastBytes(text, noticeBytes - Buffer.byteLength(head)), form: "errors" };
}

/** What a notice shows of a task's log, less what the model has read. The whole log is read only for a failure's digest. */
export async function endNews(
  task: Task,
  settings: TaskSettings,
  { shownTo = 0, wholeTo = 0 }: Partial<Bookmark> = {},
): Promise<EndNews> {
  try {
    if (!hasFailed(task.status)) return { ...(await lastLines(task, settings, shownTo)), isRest: shownTo > 0 };
    const limits = { maxBytes: settings.noticeBytes, tailLines: settings.noticeLines };
    const { text, complete, errors } = await task.output.brief(limits, Math.max(wholeTo, runOf(task.state).logOffset));
    return { kind: "ended", output: text, form: complete ? "whole" : "digest", errors, isRest: wholeTo > 0 };
  } catch (error) {
    return { kind: "ended", output: messageOf(error), form: "unavailable" };
  }
}

/** Makes a task's end due, and fills in its text. */
export const endNotice: Policy = (task, context) => {
  const { attention, clock } = context;
  const ends = task.ends.pipe(
    switchMap(({ outcome, isLogOpen }, index) => {
      const text = attention.states.pipe(
        // The watch's last matches belong in the same message.
        filter((state) => awaitsEndText(state, task) && (isLogOpen || !bookmarkOf(state, task).watchesReading)),
        take(1),
        concatMap(() => endNews(task, context.settings, bookmarkOf(attention.state, task))),
        map((news) => tell({ type: "endRead", task, news })),
      );
      return concat(of(tell({ type: "ended", task, outcome, isSecond: index > 0, at: clock.now() })), text);
    }),
  );
  return merge(task.when(wasKilledOnRequest).pipe(map(() => tell({ type: "killRequested", task }))), ends);
};
