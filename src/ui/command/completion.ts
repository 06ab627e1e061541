import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { type Engine, KILL_SIGNALS, type Task } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { statusWords } from "../../wording/task.ts";
import { listedTask, tasksInOrder } from "../parts/listing.ts";
import type { UiContext } from "../parts/view.ts";
import { splitTasks } from "./operands.ts";
import { RUN_FLAGS, VERBS } from "./verbs.ts";

type Word = Omit<AutocompleteItem, "value">;

const TAKES_VALUE = Object.entries(RUN_FLAGS)
  .flatMap(([name, flag]) => ("takes" in flag ? name : []))
  .join("|");
const AT_FLAG = new RegExp(`^run (?:(?:${TAKES_VALUE}) \\S+ |(?!(?:${TAKES_VALUE}) )--\\S+ )*-\\S*$`, "i");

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
async function candidates(engine: Engine, line: string): Promise<AutocompleteItem[]> {
  const [, verb = "", finished = ""] = /^(?:(\S+) (?:(.+) )?)?\S*$/.exec(line) ?? [];
  const [afterVerb, afterFinished] = [`${verb} `, finished ? `${verb} ${finished} ` : `${verb} `];
  const isTask = (id: string): boolean => listedTask(engine, id) !== undefined;
  /** `last` may follow one task or more. */
  function several(tasks: Task[], last: readonly Word[] = []): AutocompleteItem[] {
    const ids = splitTasks(finished, isTask);
    const all = { label: isTask("all") ? "--all" : "all", description: "Every running task of this session" };
    if (ids.length === 0 || !ids.every(isTask))
      return after(afterVerb, [...taskWords(engine, tasks), ...(tasks.length > 1 ? [all] : [])]);
    const others = tasks.filter((task) => !ids.some((id) => listedTask(engine, id) === task));
    return after(afterFinished, [...last, ...taskWords(engine, others)]);
  }
  switch (verb.toLowerCase()) {
    case "run": {
      if (/--after$/i.test(finished) && AT_FLAG.test(`run ${finished}`)) return after(afterFinished, taskWords(engine));
      const flags = Object.entries(RUN_FLAGS).map(([label, { help }]) => ({ label, description: help }));
      return AT_FLAG.test(line) ? after(afterFinished, flags) : [];
    }
    case "kill":
    case "stop": {
      const signals = KILL_SIGNALS.map((label) => ({ label }));
      if (finished === "all") return after(afterFinished, signals);
      const alive = tasksInOrder(engine).filter(({ facts }) => facts.isAlive);
      return several(alive, signals);
    }
    case "log":
    case "tail":
    case "restart":
      return several(tasksInOrder(engine));
    case "up":
    case "forget": {
      const stack = verb.toLowerCase() === "up" ? await engine.stacks.declared().catch(() => undefined) : undefined;
      const services = stack?.entries ?? (await engine.stacks.remembered().catch(() => []));
      const words = services.map(({ name, spec }) => ({ label: name, description: oneLine(spec.command, 60) }));
      return after(
        afterFinished,
        words.filter(({ label }) => !finished.split(" ").includes(label)),
      );
    }
    case "attach":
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
export async function complete({ engine }: UiContext, prefix: string): Promise<AutocompleteItem[] | null> {
  const line = prefix.replace(/ +/g, " ");
  const offered = (await candidates(engine, line)).filter(({ value }) =>
    value.toLowerCase().startsWith(line.toLowerCase()),
  );
  // What is typed is complete. If it were still offered, Enter would accept the offer and not run the command.
  const isComplete =
    offered.some(({ value }) => value.length === line.length) ||
    /^((log|tail|restart|forget) .+|up( .+)?) $/i.test(line);
  return offered.length > 0 && !isComplete ? offered : null;
}
