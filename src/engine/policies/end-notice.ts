import { concat, concatMap, filter, map, merge, of, switchMap, take } from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { awaitsEndText } from "../attention/attention.ts";
import { bookmarkOf } from "../attention/bookmarks.ts";
import type { EndNews } from "../attention/news.ts";
import type { TaskSettings } from "../task/spec.ts";
import { hasFailed, wasKilledOnRequest } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, tell } from "./policy.ts";

/** What a notice shows of a task's log. The whole log is read only for a failure's digest. */
export async function endNews({ output, status }: Task, { noticeLines, noticeBytes }: TaskSettings): Promise<EndNews> {
  try {
    if (hasFailed(status)) {
      const { text, complete } = await output.digest({ maxBytes: noticeBytes, tailLines: noticeLines });
      return { kind: "ended", output: text, form: complete ? "whole" : "digest" };
    }
    const { text, skipped, gap } = await output.tail({ maxLines: noticeLines, maxBytes: noticeBytes });
    return { kind: "ended", output: text, form: skipped > 0 || gap ? "tail" : "whole" };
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
        concatMap(() => endNews(task, context.settings)),
        map((news) => tell({ type: "endRead", task, news })),
      );
      return concat(of(tell({ type: "ended", task, outcome, isSecond: index > 0, at: clock.now() })), text);
    }),
  );
  return merge(task.when(wasKilledOnRequest).pipe(map(() => tell({ type: "killRequested", task }))), ends);
};
