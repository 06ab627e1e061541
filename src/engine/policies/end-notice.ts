import { catchError, concat, concatMap, defer, filter, map, merge, type Observable, of, switchMap, take } from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { awaitsEndText } from "../attention/attention.ts";
import { bookmarkOf } from "../attention/bookmarks.ts";
import type { EndNews } from "../attention/news.ts";
import { digestOf, readTail } from "../reading/reading.ts";
import type { TaskSettings } from "../task/spec.ts";
import { hasFailed, wasKilledOnRequest } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, tell } from "./policy.ts";

/** What a notice shows of a task's log. The whole log is read only for a failure's digest. */
export function endNews(task: Task, { noticeLines, noticeBytes }: TaskSettings): Observable<EndNews> {
  const digested = digestOf(task, { maxBytes: noticeBytes, tailLines: noticeLines }).pipe(
    map(({ text, complete }): EndNews => ({ kind: "ended", output: text, form: complete ? "whole" : "digest" })),
  );
  const tail = defer(() => readTail(task, { maxLines: noticeLines, maxBytes: noticeBytes })).pipe(
    map(
      ({ text, skipped, gap }): EndNews => ({
        kind: "ended",
        output: text,
        form: skipped > 0 || gap ? "tail" : "whole",
      }),
    ),
  );
  return (hasFailed(task.status) ? digested : tail).pipe(
    catchError((error) => of<EndNews>({ kind: "ended", output: messageOf(error), form: "unavailable" })),
  );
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
