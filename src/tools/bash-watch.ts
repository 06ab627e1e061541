import { MAX_SECONDS } from "../settings.ts";
import { adopt } from "../streams/task/following.ts";
import { matcherFor } from "../streams/task/matches.ts";
import type { Watch } from "../streams/task/spec.ts";
import { isRunning } from "../streams/task/status.ts";
import type { Task } from "../streams/task/task.ts";
import { label, statusWords } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import { checkAtMostOne, checkRange, type ToolCall, type Workbench } from "./call.ts";
import type { Arguments } from "./definitions.ts";
import { type Result, reply, shapeOf } from "./reply.ts";

const MIN_EVERY_SECONDS = 5;

export const patternWords = ({ text, regex = "" }: Watch): string =>
  text ? `"${oneLine(text, 80)}"` : `/${oneLine(regex, 80)}/`;

function checkWatch(watch: Watch): void {
  const { text, regex, repeat, killOnMatch, every } = watch;
  checkAtMostOne({ text, regex });
  checkAtMostOne({ repeat, killOnMatch });
  checkRange("every", every, MIN_EVERY_SECONDS, MAX_SECONDS);
  if (text && /[\r\n]/.test(text))
    throw new Error("Invalid text: it is matched within one line, so it takes no newline.");
  if (!matcherFor(watch) && (repeat || killOnMatch)) {
    throw new Error(`${repeat ? "repeat" : "killOnMatch"} needs text or regex to match.`);
  }
}

function watchWords(watch: Watch): string {
  const { text, regex, repeat, killOnMatch, every, mute } = watch;
  const how = repeat ? "repeatedly" : killOnMatch ? "then killing it" : "once";
  const parts = [
    (text || regex) && `watching for ${patternWords(watch)}, ${how}`,
    every && `progress every ${every} s`,
    mute && "its end is muted",
  ];
  return parts.filter(Boolean).join("; ");
}

function setWatch(task: Task, watch: Watch | undefined): void {
  const { watchFrom, cursor } = task.bookmark;
  const hasPattern = watch?.text || watch?.regex;
  const start = watchFrom === undefined ? cursor.offset : task.log.written();
  task.note({ watch, watchFrom: hasPattern ? start : watchFrom, watchSpent: false });
}

export async function bashWatch(
  { session }: Workbench,
  _call: ToolCall,
  args: Arguments<"bash_watch">,
): Promise<Result> {
  const { id, ...given } = args;
  const watch: Watch = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
  checkWatch(watch);
  const adopted = session.tasks.lookUp(id) ? undefined : await adopt(session, id);
  const task = adopted ?? session.tasks.find(id);
  const { status } = task;
  const subject = adopted ? `Adopted ${adopted.poolId} as ${label(task)}` : label(task);
  const words = watchWords(watch);

  setWatch(task, words ? watch : undefined);
  const isOver = !isRunning(status) && !status.writable;
  const outcome = isOver
    ? `already finished, ${statusWords(status)}`
    : words || (adopted ? "running" : "watch cleared");
  const advice = adopted?.spec.name && !adopted.name ? `Its name "${adopted.spec.name}" is taken here.` : undefined;
  return reply({ headline: `${subject}: ${outcome}.`, advice, data: shapeOf(task, status) });
}
