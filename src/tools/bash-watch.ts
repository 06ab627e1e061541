import { matcherFor, type Watch } from "../engine/index.ts";
import { LONGEST_TIMER_SECONDS } from "../streams/timer-limit.ts";
import { shapeOf } from "../wording/shape.ts";
import { label, stateWords, unknownTaskError } from "../wording/task.ts";
import { watchWords } from "../wording/watch.ts";
import { checkAtMostOne, checkCount, type ToolCall, type ToolContext } from "./calls/call.ts";
import { type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";

const EVERY_SECONDS = { least: 5, most: LONGEST_TIMER_SECONDS };
const MAX_CONTEXT_LINES = 50;

function checkWatch(watch: Watch): void {
  const { text, regex, repeat, killOnMatch, every } = watch;
  checkAtMostOne({ text, regex });
  checkAtMostOne({ repeat, killOnMatch });
  if (every && !(every >= EVERY_SECONDS.least && every <= EVERY_SECONDS.most)) {
    throw new Error(`Invalid every ${every}: it must be from ${EVERY_SECONDS.least} to ${EVERY_SECONDS.most} seconds.`);
  }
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
  const own = engine.tasks.get(id);
  const task = (await engine.adopt(id)) ?? own;
  if (!task) throw unknownTaskError(id, engine.tasks.all);
  const adopted = task === own ? undefined : task;
  const { facts } = task;
  const subject = adopted ? `Adopted ${adopted.poolId} as ${label(task)}` : label(task);
  const words = watchWords(watch);

  await engine.reads.watch(task, words ? watch : undefined);
  const isOver = facts.hasEnded && !facts.isLogOpen;
  const outcome = isOver ? `already finished, ${stateWords(facts)}` : words || (adopted ? "running" : "watch cleared");
  const advice = adopted?.spec.name && !adopted.name ? `Its name "${adopted.spec.name}" is taken here.` : undefined;
  return reply({ headline: `${subject}: ${outcome}.`, advice, data: shapeOf(facts) });
}
