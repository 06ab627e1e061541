import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import type { Launch } from "./execution.ts";
import { quote } from "./wrapper.ts";

export const MAX_COMMAND_BYTES = 4 * 2 ** 20;
/** Linux allows 128 KiB in one variable. */
const MAX_VARIABLE_BYTES = 64 * 1024;
const MAX_SIMPLE_CHARACTERS = 2000;
const EVALUATE = '_pi_command=$PI_BG_COMMAND; unset PI_BG_COMMAND; eval "$_pi_command"';
const NOT_POSIX = /^(fish|nu|t?csh|pwsh|elvish|xonsh)$/;

/** With no terminal there is nobody to answer an editor, a pager or a password prompt. */
export const UNATTENDED: Readonly<Record<string, string>> = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_EDITOR: "true",
  EDITOR: "true",
  VISUAL: "true",
  PAGER: "cat",
  GIT_PAGER: "cat",
};

export function commandEnvironment(env: NodeJS.ProcessEnv, terminal: boolean): NodeJS.ProcessEnv {
  // Python's newer REPL redraws the line at every key, which reads as noise in a log.
  if (terminal) return { PYTHONUNBUFFERED: "1", PYTHON_BASIC_REPL: "1", ...env };
  // Git prefers this one to GIT_EDITOR when it rebases.
  const sequenceEditor = env.GIT_SEQUENCE_EDITOR && { GIT_SEQUENCE_EDITOR: "true" };
  return { PYTHONUNBUFFERED: "1", ...env, ...UNATTENDED, ...sequenceEditor };
}

/** One program with its arguments, perhaps after a `cd`. The shell replaces itself with such a command. */
function isSimple(script: string): boolean {
  if (script.length > MAX_SIMPLE_CHARACTERS) return false;
  const bare = script.replace(/'[^']*'|"[^"`\\(]*"/g, "x").replace(/^cd [^\s;&|()<>`]+ && /, "");
  return !/[;&|()<>{}`'"\\\n]|^\s*(eval|source|\.|time|!|command|builtin)\s|\b(pgrep|pkill|ps)\b/.test(bare);
}

/**
 * How to make `shell` run `script`. A shell that stays alive must not have the script among its arguments, where
 * `pgrep -f` would find it and 128 KiB is the limit; so it evaluates a variable, or the file `spillPath`.
 * A simple command is passed as it is, and signals then reach the program with no shell in between.
 */
export function shellCommand(shell: Launch["argv"], script: string, spillPath: string): Pick<Launch, "argv" | "env"> {
  if (isSimple(script) || NOT_POSIX.test(basename(shell[0]))) return { argv: [...shell, script], env: {} };
  const argv = [...shell, EVALUATE] as const;
  if (Buffer.byteLength(script) <= MAX_VARIABLE_BYTES) return { argv, env: { PI_BG_COMMAND: script } };
  writeFileSync(spillPath, script, { mode: 0o600, flag: "wx" });
  return { argv, env: { PI_BG_COMMAND: `eval "$(cat ${quote(spillPath)}; rm -f ${quote(spillPath)})"` } };
}
