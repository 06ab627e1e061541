import { concatMap, takeUntil } from "rxjs";
import { bookmarkOf } from "../attention/bookmarks.ts";
import { unseenPrompts } from "../probes/question.ts";
import { type Policy, tell } from "./policy.ts";

const CONTEXT = { maxLines: 20, maxBytes: 4096, reach: 2 ** 20, eager: true };

/** Tells the model of a task that waits for input. Each prompt comes with the unread lines above it: its menu. */
export const prompt: Policy = (task, context) =>
  unseenPrompts(task, context).pipe(
    concatMap(async ({ text, end }) => {
      const from = bookmarkOf(context.attention.state, task).cursor;
      const page = await task.output.newest({ ...CONTEXT, from }).catch(() => undefined);
      const shown = page && (page.text.endsWith(text) || text.endsWith(page.text)) ? page.text : text;
      return tell({ type: "noticed", task, news: { kind: "prompted", prompt: shown, end } });
    }),
    takeUntil(task.ended),
  );
