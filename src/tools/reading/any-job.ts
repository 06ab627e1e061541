import { lastValueFrom, merge, takeUntil } from "rxjs";
import { awaitTask, endNews, hasEnded, isService, resultSize, sign, type Task } from "../../engine/index.ts";
import { duration } from "../../wording/task.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import { composeMessage } from "../notices/message.ts";
import { markEndShown } from "./answer.ts";

/** Waits until any job ends, and gives the ends that the model has not heard of as their notice would. */
export async function awaitAnyJob(context: ToolContext, call: ToolCall, ms: number): Promise<string> {
  const { engine, messages } = context;
  const jobs = engine.tasks.all.filter(({ spec }) => !isService(spec));
  const isUntold = (task: Task): boolean =>
    engine.attention.state.due.some((notice) => notice.task === task && notice.kind === "ended");
  const running = jobs.filter(({ state }) => !hasEnded(state));
  const [first, ...others] = running;
  // A script's results never reach the model, so to a script every earlier end would stay untold.
  const early = call.isDirect ? jobs.filter(isUntold) : [];
  if (early.length === 0) {
    if (!first) return "No job is running, so there was nothing to wait for.";
    const anotherEnds = sign("ended", merge(...others.map((job) => job.ended))).pipe(takeUntil(first.ended));
    const { kind } = await awaitTask(first, [anotherEnds], { ms, abort: call.signal, messages });
    if (kind !== "ended")
      return kind === "late" ? `No job ended within ${duration(ms)}.` : "The user interrupted the wait.";
  }
  const ended = [...early, ...running.filter(({ state }) => hasEnded(state))];
  const notices = await Promise.all(
    ended.map(async (task) => {
      const news = await lastValueFrom(endNews(task, resultSize(engine.settings)));
      return { task, kind: news.kind, held: false, away: false, news };
    }),
  );
  const { message, notices: shown } = composeMessage(notices);
  for (const { task } of shown) markEndShown(context, call, task, task.state);
  return message.content.slice(message.content.indexOf("\n")).trim();
}
