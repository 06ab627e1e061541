import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import type { Program } from "../../command.ts";
import type { LaunchRequest, LocalPlan } from "../platform.ts";
import { hasBashPipe, recordPipeStatus } from "./pipe-status.ts";
import { quote, tagOf, withoutTags } from "./shell.ts";

/** Linux allows 128 KiB in one variable. */
const MAX_VARIABLE_BYTES = 64 * 1024;
const MAX_SIMPLE_CHARACTERS = 2000;
const EVALUATE = '_pi_command=$PI_BG_COMMAND; unset PI_BG_COMMAND; eval "$_pi_command"';
const EVALUATE_PIPE =
  '_pi_command=$PI_BG_COMMAND; { eval "$PI_BG_PIPE"; unset PI_BG_PIPE; } 2>/dev/null; unset PI_BG_COMMAND; eval "$_pi_command"';
const LEADING_CD = /^cd (?:[^\s;&|()<>`'"]|'[^']*'|"[^"]*")+ && /;
const NOT_POSIX = /^(fish|nu|t?csh|pwsh|elvish|xonsh)$/;

/** One program with its arguments, perhaps after a `cd`. The shell replaces itself with such a command. */
function isSimple(script: string): boolean {
  if (script.length > MAX_SIMPLE_CHARACTERS) return false;
  const bare = script.replace(/'[^']*'|"[^"`\\(]*"/g, "x").replace(LEADING_CD, "");
  return !/[;&|()<>{}`'"\\\n]|^\s*(eval|source|\.|time|!|command|builtin)\s|\b(pgrep|pkill|ps)\b/.test(bare);
}

/**
 * How to make `shell` run `script`. A shell that stays alive must not have the script among its arguments, where
 * `pgrep -f` would find it and 128 KiB is the limit; so it evaluates a variable, or a file beside the log.
 * A simple command is passed as it is, and signals then reach the program with no shell in between.
 */
function programFor(plan: LocalPlan, { log, detach }: LaunchRequest, isOldShell: boolean): Program {
  const { shell, script } = plan;
  const cd = isOldShell && isSimple(script) && LEADING_CD.exec(script)?.[0];
  // Bash 3.2 replaces itself only with a command that stands alone, so a second shell is given just that.
  if (cd) return { argv: [...shell, `${cd}exec ${[...shell, script.slice(cd.length)].map(quote).join(" ")}`], env: {} };
  if (isSimple(script) || NOT_POSIX.test(basename(shell[0]))) return { argv: [...shell, script], env: {} };
  const argv = [...shell, EVALUATE] as const;
  if (Buffer.byteLength(script) <= MAX_VARIABLE_BYTES) {
    if (detach || !hasBashPipe(plan)) return { argv, env: { PI_BG_COMMAND: script } };
    const pipeStatusPath = `${log.path}.pipe`;
    const env = { PI_BG_COMMAND: script, PI_BG_PIPE: recordPipeStatus(script, pipeStatusPath) };
    return { argv: [...shell, EVALUATE_PIPE], env, pipeStatusPath };
  }
  const spillPath = `${log.path}.cmd`;
  writeFileSync(spillPath, script, { mode: 0o600, flag: "wx" });
  return { argv, env: { PI_BG_COMMAND: `eval "$(cat ${quote(spillPath)}; rm -f ${quote(spillPath)})"` } };
}

export function shellProgram(plan: LocalPlan, request: LaunchRequest, isOldShell: boolean): Program {
  const { log, detach } = request;
  const { env, ...program } = programFor(plan, request, isOldShell);
  // A detached task does not belong to whichever task started this Pi.
  return { ...program, env: { ...(detach ? withoutTags(plan.env) : plan.env), ...env, [tagOf(log.nonce)]: "1" } };
}
