import { KILL_SIGNALS, type KillSignal, type StartRequest } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { RUN_FLAGS } from "./verbs.ts";

// What follows a verb of /bg. A task's name may hold spaces, so where one ends depends on which tasks there are.

type IsTask = (id: string) => boolean;

const FLAGS = Object.keys(RUN_FLAGS).join(", ");
const FLAG = /^(--[^\s=]*)(?:\s+|$|(?==))/;
const FLAG_VALUE = /^=?(?:"([^"]*)"|'([^']*)'|(?!--)([^\s"'=]\S*))(?:\s+|$)/;
/** No name has more words than this. */
const MAX_NAME_WORDS = 32;

/** `--waitFor`, as the model spells it, is `--wait-for`. */
const flagNamed = (typed: string): string | undefined =>
  Object.keys(RUN_FLAGS).find((name) => name.replaceAll("-", "") === typed.toLowerCase().replaceAll("-", ""));

function valueFor(option: keyof StartRequest, text: string, { after = [] }: Partial<StartRequest>): unknown {
  if (option === "after") return [...after, ...text.split(",").flatMap((name) => name.trim() || [])];
  if (option === "timeout" && !(Number(text) > 0)) throw new Error("--timeout needs a number of seconds, above 0.");
  if (option === "stdin" && !/^(pipe|pty)$/.test(text)) throw new Error("--stdin needs pipe or pty.");
  return option === "timeout" ? Number(text) : text;
}

/** The flags of `/bg run`, then the command exactly as typed. */
export function parseRun(line: string): StartRequest {
  let options: Partial<StartRequest> = {};
  let command = line;
  for (let found = FLAG.exec(command); found; found = FLAG.exec(command)) {
    const typed = found[1] as string;
    command = command.slice(found[0].length);
    if (typed === "--") break;
    const name = flagNamed(typed);
    const flag = name && RUN_FLAGS[name];
    if (!flag) throw new Error(`Unknown flag "${oneLine(typed, 40)}". The flags are ${FLAGS}.`);
    if ("takes" in flag) {
      const [whole = "", ...values] = FLAG_VALUE.exec(command) ?? [];
      const text = values.join("");
      if (!text.trim()) {
        const noun = flag.takes === "name" ? "name" : "value";
        throw new Error(`${name} needs a ${noun}, as in ${name} ${flag.example}. Quote one that has spaces.`);
      }
      options = { ...options, [flag.takes]: valueFor(flag.takes, text, options) };
      command = command.slice(whole.length);
    } else if (command.startsWith("=")) throw new Error(`${name} takes no value.`);
    else options = { ...options, ...flag.sets };
  }
  if (!command) throw new Error(`Usage: /bg run [flags] <command>. The flags are ${FLAGS}.`);
  // The engine refuses this too, but by the model's names for the flags.
  if (options.detach && (options.stdin || options.watcher)) {
    const other = options.stdin ? { pty: "--pty", pipe: "--stdin" }[options.stdin] : "--watcher";
    throw new Error(`--detach and ${other} cannot be combined: a detached task's input cannot be held open.`);
  }
  return { ...options, command };
}

/** Tasks, and then perhaps a signal. A task's name wins over a signal's. */
export function splitSignal(line: string, isTask: IsTask): { ids: string[]; signal?: KillSignal } {
  const ids = splitTasks(line, isTask);
  const word = ids.at(-1) ?? "";
  if (ids.length < 2 || isTask(word)) return { ids };
  const name = word.toUpperCase().replace(/^-?(SIG)?/, "");
  const signal =
    KILL_SIGNALS.find((known) => known === name) ??
    { 2: "INT" as const, 9: "KILL" as const, 15: "TERM" as const }[name];
  if (signal) return { ids: ids.slice(0, -1), signal };
  if (!/^(-\w+|[A-Z]+\d?)$/.test(word)) return { ids };
  throw new Error(`Unknown signal "${oneLine(word, 40)}". Use ${KILL_SIGNALS.join(", ")}.`);
}

/** `all`, unless something has that name, and `--all` in any case. */
export const meansAll = ([first = "", ...others]: readonly string[], isName: IsTask): boolean =>
  others.length === 0 && /^(--)?all$/i.test(first) && !isName(first);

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
