import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { type Engine, KILL_SIGNALS } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { statusWords } from "../../wording/task.ts";
import { listedTask, tasksInOrder } from "../parts/listing.ts";
import type { UiContext } from "../parts/view.ts";
import { splitTasks } from "./operands.ts";
import { RUN_FLAGS, VERBS } from "./verbs.ts";

type Word = Omit<AutocompleteItem, "value">;

/** Each value is the whole argument line, as Pi replaces all of it. */
const after = (head: string, words: readonly Word[]): AutocompleteItem[] =>
  words.map((word) => ({ ...word, value: head + word.label }));

const taskWords = (engine: Engine, tasks = tasksInOrder(engine)): Word[] =>
  tasks.flatMap((task) => {
    const description = `${statusWords(task.status)} · ${oneLine(task.spec.command, 60)}`;
    const names = task.name && listedTask(engine, task.name) === task ? [task.name] : [];
    return [task.id, ...names].map((label) => ({ label, description }));
  });

/** All that could follow the verb, or the finished words after it. */
function candidates(engine: Engine, line: string): AutocompleteItem[] {
  const [, verb = "", finished = ""] = /^(?:(\S+) (?:(.+) )?)?\S*$/.exec(line) ?? [];
  const [afterVerb, afterFinished] = [`${verb} `, finished ? `${verb} ${finished} ` : `${verb} `];
  const isTask = (id: string): boolean => listedTask(engine, id) !== undefined;
  switch (verb.toLowerCase()) {
    case "run": {
      const isAtFlag = /^run (?:--name \S+ |--(?!name )\S+ )*-\S*$/i.test(line);
      const flags = Object.entries(RUN_FLAGS).map(([label, description]) => ({ label, description }));
      return isAtFlag ? after(afterFinished, flags) : [];
    }
    case "kill": {
      if (isTask(finished) || finished === "all")
        return after(
          afterFinished,
          KILL_SIGNALS.map((label) => ({ label })),
        );
      const alive = tasksInOrder(engine).filter(({ facts }) => facts.isAlive);
      const all = { label: isTask("all") ? "--all" : "all", description: "Every task of this session" };
      return after(afterVerb, [...taskWords(engine, alive), ...(alive.length > 1 ? [all] : [])]);
    }
    case "log":
    case "tail": {
      const ids = splitTasks(finished, isTask);
      if (!ids.every(isTask)) return after(afterVerb, taskWords(engine));
      const others = tasksInOrder(engine).filter((task) => !ids.some((id) => listedTask(engine, id) === task));
      return after(afterFinished, taskWords(engine, others));
    }
    case "attach":
    case "restart":
      return after(afterVerb, taskWords(engine));
    default: {
      const verbs = Object.entries(VERBS).map(([label, [, description]]) => ({ label, description }));
      return after("", [
        ...verbs.map((word) => (isTask(word.label) ? { ...word, label: `--${word.label}` } : word)),
        ...taskWords(engine),
      ]);
    }
  }
}

/** Verbs, flags, ids, names and signals. */
export function complete({ engine }: UiContext, prefix: string): AutocompleteItem[] | null {
  const line = prefix.replace(/ +/g, " ");
  const offered = candidates(engine, line).filter(({ value }) => value.toLowerCase().startsWith(line.toLowerCase()));
  // What is typed is complete. If it were still offered, Enter would accept the offer and not run the command.
  const isComplete = offered.some(({ value }) => value.length === line.length) || /^(log|tail) .+ $/i.test(line);
  return offered.length > 0 && !isComplete ? offered : null;
}
