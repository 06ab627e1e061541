import { existsSync } from "node:fs";
import { marker } from "../../../log/markers.ts";
import { EXIT_OSC } from "../../screen.ts";
import { terminalMasters } from "../../terminal-masters.ts";
import type { Launch, Program } from "../system.ts";

/** What `ps` shows for a detached task's wrapper. No kill of another task goes past it. */
export const DETACHED_NAME = "pi-bg-detached";
export const TASK_NAME = "pi-bg-task";
/** How a wrapper's shells, and the relays and timers that they run, are told from the command in the process table. */
export const WRAPPER_ARGUMENTS = /^\S*sh (-s|-c eval "\$PI_BG_WRAPPER") pi-bg-/;
export const HELPER_ARGUMENTS = /^(cat -u|sleep 0\d+\.\d{3})$/;
const RELAY = "cat -u";
const sleep = (ms: number): string => `sleep 0${(ms / 1000).toFixed(3)}`;

const SIGNALS = "HUP INT QUIT TERM USR1 USR2 ALRM ABRT PIPE TSTP";
const OWN_TOOLS = "PATH=$PATH:/usr/bin:/bin";

export const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** The program, preceded by a step that closes the open terminals. Dash cannot name one above 9, so bash does it. */
export function withoutTerminals(argv: Program["argv"]): Program["argv"] {
  if (terminalMasters.size === 0 || !existsSync("/bin/bash")) return argv;
  const closing = [...terminalMasters].map((fd) => `${fd}>&-`).join(" ");
  return ["/bin/bash", "-pc", `exec "$@" ${closing}`, "pi-bg", ...argv];
}

/** How to run `script` under `sh`. It travels in the environment, where `pgrep -f` and `pkill -f` do not look. */
export function shellRunning(script: string, names: string[], env: NodeJS.ProcessEnv): Program {
  return {
    argv: withoutTerminals(["/bin/sh", "-c", 'eval "$PI_BG_WRAPPER"', ...names]),
    env: { ...env, PI_BG_WRAPPER: `unset PI_BG_WRAPPER\n${script}` },
  };
}

export function wrapperProgram(script: string, { detach, taskId, env }: Launch): Program {
  return shellRunning(script, [detach ? DETACHED_NAME : TASK_NAME, ...(taskId ? [taskId] : [])], env);
}

/** `sh` drops variables whose names it cannot spell, exported bash functions among them, so `env` puts them back. */
function commandLine({ argv, env }: Launch): string {
  const unspellable = Object.entries(env).filter(([name, value]) => value !== undefined && !/^[a-z_]\w*$/i.test(name));
  const restore = unspellable.length > 0 ? ["/usr/bin/env", "--", ...unspellable.map((pair) => pair.join("="))] : [];
  return [...restore, ...argv].map(quote).join(" ");
}

/**
 * Runs the command with every signal at its default, then writes the exit marker after its output. The write is
 * retried because a command may leave the pipe full and non-blocking. Reports go to descriptor 3.
 */
function producer(launch: Launch, onExit = ""): string {
  return `{
  (trap - ${SIGNALS}; echo started >&3; exec ${commandLine(launch)} 2>&1 3>&-)
  _pi_code=$?; ${OWN_TOOLS}
  for _pi_try in 1 2 3 4 5 6 7 8 9 10; do echo ${marker("EXIT", launch.log.nonce)}:$_pi_code && break; sleep 0.05; done
  ${onExit}
  echo exit $_pi_code >&3
}`;
}

/**
 * The wrapper of an ordinary command. Output goes through a real pipe and `cat`, because `>/dev/stderr` would
 * truncate a log that was stdout itself. The wrapper ignores signals: it outlives `kill 0` to tell the true code,
 * and the relay outlives SIGTERM to keep what the command prints as it cleans up.
 */
export function relayScript(launch: Launch): string {
  return `trap '' ${SIGNALS}
read -r _pi_go <&3 || exit
${launch.input === "pipe" ? `{ ${OWN_TOOLS}; exec ${RELAY} 3>&-; } | ` : ""}${producer(launch)} | {
  ${OWN_TOOLS}
  ${RELAY} 2>&3 || { echo fault >&3; cat >/dev/null; }
  echo drained >&3
}`;
}

/**
 * The wrapper of a detached command, which enforces the deadline and the log limit with no Pi running. It records
 * the end in symbolic links: they are atomic, the first writer wins, and they work when no file may grow.
 */
export function detachedScript(launch: Launch, { folder, timeoutSeconds }: NonNullable<Launch["detach"]>): string {
  const { logLimitBytes, graceMs } = launch;
  const [code, reason] = [quote(`${folder}/code`), quote(`${folder}/reason`)];
  // The deadline also covers leftovers that keep the output open. VTALRM cancels it, even before the trap is set.
  const deadline = `{
  ${OWN_TOOLS}; trap 'kill -KILL $!; exit' VTALRM
  ${sleep((timeoutSeconds ?? 0) * 1000)} & wait $! || exit
  trap '' VTALRM; [ -L ${code} ] || ln -s 'timed out' ${reason}; _pi_stop
} >/dev/null 3>&- & _pi_timer=$!`;
  const cancel = `kill -s VTALRM $_pi_timer; [ -L ${reason} ] || wait`;
  const limit = logLimitBytes > 0 ? `ulimit -f ${Math.ceil(logLimitBytes / 512)};` : "";
  return `trap '' ${SIGNALS}
read -r _pi_go <&3 || exit
_pi_stop() { kill -TERM 0; sleep ${graceMs / 1000}; kill -KILL 0; }
${timeoutSeconds ? deadline : ""}
${producer(launch, `ln -s $_pi_code ${code}`)} | {
  ${OWN_TOOLS}
  (ulimit -c 0; ${limit} exec ${RELAY}) || {
    [ "$(kill -l $?)" = XFSZ ] && _pi_why='log limit passed' || _pi_why='log write failed'
    ln -s "$_pi_why" ${reason}
    _pi_stop >/dev/null 3>&- &
    cat >/dev/null
  }
}
${timeoutSeconds ? cancel : ""}`;
}

/**
 * The wrapper of a command in a terminal. The exit marker is an escape sequence, so it never shows on the screen.
 * The wrapper then stops itself until Pi has seen it: a terminal that closes first may lose its last output.
 */
export function terminalScript(launch: Launch): string {
  return `trap : ${SIGNALS}
exec 3>&2 2>/dev/null
(${OWN_TOOLS}; exec stty iutf8)
(exec ${commandLine(launch)} 2>&3 3>&-)
_pi_code=$?; trap '' TTOU
printf '\\033]${EXIT_OSC};%s:%s\\n\\007' ${marker("EXIT", launch.log.nonce)} $_pi_code
kill -STOP $$
exit $_pi_code`;
}
