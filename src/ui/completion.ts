import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { KILL_SIGNALS } from "../streams/task/kill.ts";
import { isAlive } from "../streams/task/status.ts";
import { stateWords } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import type { Desk } from "./desk.ts";
import { tasksInOrder } from "./listed.ts";

const VERB_HELP: Record<string, string> = {
  log: "Open a task's log",
  tail: "Open a task's log",
  kill: "Stop a task",
  attach: "Take over a task's terminal",
  run: "Start a command in the background",
  now: "Move the running command to the background",
};

/** Verbs, ids, names and signals. Each value is the whole argument line, as Pi replaces all of it. */
export function complete({ session }: Desk, prefix: string): AutocompleteItem[] | null {
  const [, verb = "", target = ""] = /^(?:(log|tail|kill|attach) +(?:(.+?) +)?)?\S*$/i.exec(prefix) ?? [];
  const isKill = verb.toLowerCase() === "kill";
  const tasks = tasksInOrder(session)
    .filter((task) => !isKill || isAlive(task.status))
    .flatMap((task) => {
      const description = `${stateWords(task.status.state)} · ${oneLine(task.spec.command, 60)}`;
      const names = task.name && session.tasks.lookUp(task.name) === task ? [task.name] : [];
      return [task.id, ...names].map((label) => ({ label, description }));
    });
  const verbs = Object.entries(VERB_HELP).map(([label, description]) => ({ label, description }));
  const wantsSignal = isKill && target !== "" && session.tasks.lookUp(target) !== undefined;
  const words = wantsSignal ? KILL_SIGNALS.map((label) => ({ label })) : verb ? tasks : [...verbs, ...tasks];
  const head = [verb, wantsSignal && target]
    .filter(Boolean)
    .map((word) => `${word} `)
    .join("");
  const typed = prefix.replace(/ +/g, " ").toLowerCase();
  const items = words.map((word) => ({ ...word, value: head + word.label }));
  // With a whole word on offer, Enter would complete it rather than run it.
  if (items.some(({ value }) => value.toLowerCase() === typed)) return null;
  const offered = items.filter(({ value }) => value.toLowerCase().startsWith(typed));
  return offered.length > 0 ? offered : null;
}
