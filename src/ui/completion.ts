import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { isAlive, KILL_SIGNALS } from "../streams/task/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { statusWords } from "../wording/task.ts";
import type { UiContext } from "./context.ts";
import { tasksInOrder } from "./list-item.ts";

const VERB_HELP: Record<string, string> = {
  log: "Open a task's log",
  tail: "Open a task's log",
  kill: "Stop a task",
  attach: "Take over a task's terminal",
  run: "Start a command in the background",
  now: "Move the running command to the background",
};

/** Verbs, ids, names and signals. Each value is the whole argument line, as Pi replaces all of it. */
export function complete({ engine }: UiContext, prefix: string): AutocompleteItem[] | null {
  const [, verb = "", target = ""] = /^(?:(log|tail|kill|attach) +(?:(.+?) +)?)?\S*$/i.exec(prefix) ?? [];
  const isKill = verb.toLowerCase() === "kill";
  const tasks = tasksInOrder(engine)
    .filter((task) => !isKill || isAlive(task.state))
    .flatMap((task) => {
      const description = `${statusWords(task.status)} · ${oneLine(task.spec.command, 60)}`;
      const names = task.name && engine.tasks.get(task.name) === task ? [task.name] : [];
      return [task.id, ...names].map((label) => ({ label, description }));
    });
  const verbs = Object.entries(VERB_HELP).map(([label, description]) => ({ label, description }));
  const wantsSignal = isKill && target !== "" && engine.tasks.get(target) !== undefined;
  const words = wantsSignal ? KILL_SIGNALS.map((label) => ({ label })) : verb ? tasks : [...verbs, ...tasks];
  const head = [verb, wantsSignal && target]
    .filter(Boolean)
    .map((word) => `${word} `)
    .join("");
  const typed = prefix.replace(/ +/g, " ").toLowerCase();
  const items = words.map((word) => ({ ...word, value: head + word.label }));
  // What is typed is complete. If it were still offered, Enter would accept the offer and not run the command.
  if (items.some(({ value }) => value.toLowerCase() === typed)) return null;
  const offered = items.filter(({ value }) => value.toLowerCase().startsWith(typed));
  return offered.length > 0 ? offered : null;
}
