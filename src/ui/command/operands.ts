import { KILL_SIGNALS, type KillSignal, type TaskSpec } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { RUN_FLAGS } from "./verbs.ts";

// What follows a verb of /bg. A task's name may hold spaces, so where one ends depends on which tasks there are.

type IsTask = (id: string) => boolean;

const FLAGS = Object.keys(RUN_FLAGS).join(", ");
const FLAG = /^(--[^\s=]*)(?:\s+|$|(?==))/;
const FLAG_VALUE = /^=?(?:"([^"]*)"|'([^']*)'|(?!--)([^\s"'=]\S*))(?:\s+|$)/;
const SWITCHES: Record<string, Partial<TaskSpec>> = {
  "--pty": { stdin: "pty" },
  "--server": { server: true },
  "--watcher": { watcher: true },
  "--detach": { detach: true },
};
/** No name has more words than this. */
const MAX_NAME_WORDS = 32;

/** The flags of `/bg run`, then the command exactly as typed. */
export function parseRun(line: string): Omit<TaskSpec, "cwd"> {
  let options: Partial<TaskSpec> = {};
  let command = line;
  for (let found = FLAG.exec(command); found; found = FLAG.exec(command)) {
    const flag = (found[1] as string).toLowerCase();
    command = command.slice(found[0].length);
    if (flag === "--") break;
    if (flag === "--name") {
      const [whole = "", ...values] = FLAG_VALUE.exec(command) ?? [];
      const name = values.join("").trim();
      if (!name) throw new Error('--name needs a name, as in --name api or --name "my api".');
      [options, command] = [{ ...options, name }, command.slice(whole.length)];
    } else if (!SWITCHES[flag]) throw new Error(`Unknown flag "${oneLine(flag, 40)}". The flags are ${FLAGS}.`);
    else if (command.startsWith("=")) throw new Error(`${flag} takes no value.`);
    else options = { ...options, ...SWITCHES[flag] };
  }
  if (!command) throw new Error(`Usage: /bg run [flags] <command>. The flags are ${FLAGS}.`);
  // The engine refuses this too, but by the model's names for the flags.
  if (options.detach && (options.stdin || options.watcher)) {
    const other = options.stdin ? "--pty" : "--watcher";
    throw new Error(`--detach and ${other} cannot be combined: a detached task's input cannot be held open.`);
  }
  return { ...options, command };
}

/** The last word is a signal only if the whole is no task. */
export function splitSignal(line: string, isTask: IsTask): { id: string; signal?: KillSignal } {
  const [, id = line, word] = (!isTask(line) && /^(.+?)\s+(\S+)$/.exec(line)) || [];
  if (word === undefined) return { id };
  const name = word.toUpperCase().replace(/^-?(SIG)?/, "");
  const signal =
    KILL_SIGNALS.find((known) => known === name) ??
    { 2: "INT" as const, 9: "KILL" as const, 15: "TERM" as const }[name];
  if (!signal) throw new Error(`Unknown signal "${oneLine(word, 40)}". Use ${KILL_SIGNALS.join(", ")}.`);
  return { id, signal };
}

/** Several tasks. Each is the longest run of words that names one, or else one word. */
export function splitTasks(line: string, isTask: IsTask): string[] {
  const words = line.match(/\S+\s*/g) ?? [];
  const ids: string[] = [];
  for (let at = 0; at < words.length; ) {
    const idOf = (count: number): string =>
      words
        .slice(at, at + count)
        .join("")
        .trim();
    let count = Math.min(MAX_NAME_WORDS, words.length - at);
    while (count > 1 && !isTask(idOf(count))) count--;
    ids.push(idOf(count));
    at += count;
  }
  return ids;
}
