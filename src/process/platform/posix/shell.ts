import { existsSync } from "node:fs";
import type { Program } from "../../command.ts";
import { terminalMasters } from "../../terminals/pty.ts";
import type { Launch } from "../system.ts";

export const TASK_NAME = "pi-bg-task";
/** What `ps` shows for a detached task's wrapper. No kill of another task goes past it. */
export const DETACHED_NAME = "pi-bg-detached";
/** The arguments of a wrapper's shell and its subshells. */
export const WRAPPER_ARGUMENTS = /^\S*sh (-s|-c eval "\$PI_BG_WRAPPER") pi-bg-/;

export const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export const wrapperNames = ({ detach, taskId }: Launch): string[] => [
  detach ? DETACHED_NAME : TASK_NAME,
  ...(taskId ? [taskId] : []),
];

/** The program, preceded by a step that closes the open terminals. Dash cannot name a descriptor above 9; bash can. */
export function withoutTerminals(argv: Program["argv"]): Program["argv"] {
  if (terminalMasters.size === 0 || !existsSync("/bin/bash")) return argv;
  const closing = [...terminalMasters].map((fd) => `${fd}>&-`).join(" ");
  // Bash takes a socket on stdin for a remote login, and would read ~/.bashrc.
  return ["/bin/bash", "--norc", "-pc", `exec ${closing}; exec "$@"`, "pi-bg", ...argv];
}

/** How to run `script` under `sh`. It travels in the environment, where `pgrep -f` and `pkill -f` do not look. */
export function shellRunning(script: string, names: string[], env: NodeJS.ProcessEnv): Program {
  return {
    argv: withoutTerminals(["/bin/sh", "-c", 'eval "$PI_BG_WRAPPER"', ...names]),
    env: { ...env, PI_BG_WRAPPER: `unset PI_BG_WRAPPER\n${script}` },
  };
}

const CARRIER = "PI_BG_ENV_";

/** `sh` drops variables whose names it cannot spell, such as exported bash functions, so each travels inside another. */
export function wrapperEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const entries = Object.entries(env).filter(([, value]) => value !== undefined);
  let carriers = 0;
  return Object.fromEntries(
    entries.map((entry) => (/^[a-z_]\w*$/i.test(entry[0]) ? entry : [`${CARRIER}${carriers++}`, entry.join("=")])),
  );
}

/** Shell text that becomes the command, with the variables that `wrapperEnvironment` has packed put back. */
export function execCommand({ argv, env }: Program): string {
  const carriers = Object.keys(env).filter((name) => name.startsWith(CARRIER));
  const command = argv.map(quote).join(" ");
  if (carriers.length === 0) return `exec ${command}`;
  const values = carriers.map((name) => `"$${name}"`).join(" ");
  return `set -- ${values}; unset ${carriers.join(" ")}; exec /usr/bin/env -- "$@" ${command}`;
}

const TAG_PREFIX = "PI_BG_TASK_";

/**
 * The variable that every process of a task inherits, by which one that has detached itself can still be found.
 * A nested Pi's tasks carry both their own and the outer task's.
 */
export const tagOf = (nonce: string): string => `${TAG_PREFIX}${nonce}`;

export const withoutTags = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith(TAG_PREFIX)));

export const noncesIn = (environment: string): string[] =>
  environment.match(new RegExp(`(?<=${TAG_PREFIX})\\w+(?==)`, "g")) ?? [];
