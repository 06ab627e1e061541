// `tests | tail` exits with the code of `tail`. This adds the code that it hid to the command's outcome.
import { readFileSync, rmSync } from "node:fs";
import { constants } from "node:os";
import { map } from "rxjs";
import type { Execution, ExecutionEvent } from "../execution.ts";

const BROKEN_PIPE = 128 + constants.signals.SIGPIPE;
const MAX_PARSED_CHARACTERS = 8000;
/** These exit with 1 when they find nothing. */
const SEARCH = /^[\s({]*(?:(?:\w+=\S*|then|else|do|time|sudo|git)\s+)*(?:\S*\/)?(?:[efpz]?grep|rg|ag)(?:\s|$)/;
const HEREDOC = /(?<!<)<<-? *["'\\]?(\w+)\b["']?(.*)\n(?:[\s\S]*?\n)??\t*\1$/gm;
const NOT_SYNTAX = /\\[\s\S]|'[^']*'|"(?:[^"\\]|\\[\s\S])*"|(?<=^|\s)#.*|\$\([^()]*\)|`[^`]*`|[<>]&|&>/g;

/** The commands of each pipeline, near enough to tell which program stands where. */
const pipelinesOf = (script: string): string[][] =>
  script
    .slice(-MAX_PARSED_CHARACTERS)
    .replace(HEREDOC, "$2")
    .replace(NOT_SYNTAX, "")
    .replace(/(?<!\|)\|(?!\|)&?\s*/g, "|")
    .split(/\|\||[;&\n]/)
    .map((pipeline) => pipeline.split("|"));

/** The last failure among `codes`, which are those of the pipeline that `script` ran last. */
export function hiddenCode(codes: readonly number[], script: string): number | undefined {
  if (codes.at(-1) !== 0) return undefined;
  const candidates = pipelinesOf(script).filter(({ length }) => length === codes.length);
  const isSearch = (index: number): boolean =>
    candidates.length > 0 && candidates.every((commands) => SEARCH.test(commands[index] ?? ""));
  return codes.findLast((code, index) => code !== 0 && code !== BROKEN_PIPE && !(code === 1 && isSearch(index)));
}

/** Reads and deletes the file. It is there only if some code was not 0. */
function takeCodes(path: string): number[] {
  try {
    const text = readFileSync(path, "utf8");
    rmSync(path);
    return text.trim().split(" ").map(Number);
  } catch {
    return [];
  }
}

export function withHiddenFailure(execution: Execution, path: string, script: string): Execution {
  // Each subscriber is given the exit, and only the first finds the file.
  let exit: ExecutionEvent | undefined;
  function completed(event: ExecutionEvent): ExecutionEvent {
    if (event.type !== "exit") return event;
    if (exit) return exit;
    const { outcome } = event;
    const codes = takeCodes(path);
    const hidden = outcome.kind === "exited" && outcome.code === 0 && hiddenCode(codes, script);
    exit = hidden ? { ...event, outcome: { ...outcome, hiddenCode: hidden } } : event;
    return exit;
  }
  return { ...execution, events: execution.events.pipe(map(completed)) };
}
