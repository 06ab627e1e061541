import { hasEnded, matcherFor, type Watch } from "../engine/index.ts";
import { MAX_SECONDS } from "../pi/settings.ts";
import { adoptByName, findTask, mayBeElsewhere } from "../wording/names.ts";
import { label, stateWords } from "../wording/task.ts";
import { watchWords } from "../wording/watch.ts";
import { checkAtMostOne, checkCount, checkRange, type ToolCall, type ToolContext } from "./calls/call.ts";
import { type Result, reply, shapeOf } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";

const MIN_EVERY_SECONDS = 5;
const MAX_CONTEXT_LINES = 50;

function checkWatch(watch: Watch): void {
  const { text, regex, repeat, killOnMatch, every } = watch;
  checkAtMostOne({ text, regex });
  checkAtMostOne({ repeat, killOnMatch });
  checkRange("every", every, MIN_EVERY_SECONDS, MAX_SECONDS);
  checkCount("context", watch.context, MAX_CONTEXT_LINES);
  if (text && /[\r\n]/.test(text))
    throw new Error("Invalid text: it is matched within one line, so it takes no newline.");
  if (!matcherFor(watch) && (repeat || killOnMatch || watch.context)) {
    throw new Error(`${repeat ? "repeat" : killOnMatch ? "killOnMatch" : "context"} needs text or regex to match.`);
  }
}

export async function bashWatch(
  { engine }: ToolContext,
  _call: ToolCall,
  args: Arguments<"bash_watch">,
): Promise<Result> {
  const { id, ...given } = args;
  const watch: Watch = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
  checkWatch(watch);
  const adopted = mayBeElsewhere(engine, id)
    ? ((await adoptByName(engine, id)) ?? (await engine.adopt(id)))
    : undefined;
  const task = adopted ?? findTask(engine, id);
  const { state } = task;
  const subject = adopted ? `Adopted ${adopted.poolId} as ${label(task)}` : label(task);
  const words = watchWords(watch);

  await engine.watch(task, words ? watch : undefined);
  const isOver = hasEnded(state) && !state.isLogOpen;
  const outcome = isOver ? `already finished, ${stateWords(state)}` : words || (adopted ? "running" : "watch cleared");
  const advice = adopted?.spec.name && !adopted.name ? `Its name "${adopted.spec.name}" is taken here.` : undefined;
  return reply({ headline: `${subject}: ${outcome}.`, advice, data: shapeOf(task, state) });
}
