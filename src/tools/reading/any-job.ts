import { duration } from "../../wording/task.ts";
import type { ToolCall, ToolContext } from "../calls/call.ts";
import { composeMessage } from "../notices/message.ts";
import { markEndShown } from "./answer.ts";

/** Waits until any job ends, and gives the ends that the model has not heard of as their notice would. */
export async function awaitAnyJob(context: ToolContext, call: ToolCall, ms: number): Promise<string> {
  const { engine, messages } = context;
  const jobs = engine.tasks.all.filter(({ facts }) => !facts.isService);
  const running = jobs.filter(({ facts }) => !facts.hasEnded);
  const [first, ...others] = running;
  // A script's results never reach the model, so to a script every earlier end would stay untold.
  const early = call.isDirect ? jobs.filter((job) => engine.notices.isEndDue(job)) : [];
  if (early.length === 0) {
    if (!first) return "No job is running, so there was nothing to wait for.";
    const { kind } = await engine.wait.forEnd([first, ...others], { ms, abort: call.signal, messages });
    // Its notice comes with this result.
    if (kind === "idling") return "A job is idle, and may never end.";
    if (kind !== "ended")
      return kind === "late" ? `No job ended within ${duration(ms)}.` : "The user interrupted the wait.";
  }
  const ended = [...early, ...running.filter(({ facts }) => facts.hasEnded)];
  const notices = await Promise.all(
    ended.map((task) => engine.notices.endOf(task, undefined, call.isDirect ? engine.reads.bookmark(task) : undefined)),
  );
  const { message, notices: shown } = composeMessage(notices);
  for (const { task } of shown) markEndShown(context, call, task, task.facts);
  return message.content.slice(message.content.indexOf("\n")).trim();
}
