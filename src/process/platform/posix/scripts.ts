// The wrappers' shell text. docs/architecture.md describes their descriptors and reports.
import { constants } from "node:os";
import { marker } from "../../../streams/log/markers.ts";
import { OWN_TERMINAL } from "../../command.ts";
import { EXIT_OSC } from "../../screen.ts";
import type { Launch } from "../system.ts";
import { rollingRelay } from "./rolling-relay.ts";
import { execCommand, quote } from "./shell.ts";

const SIGNALS = "HUP INT QUIT TERM USR1 USR2 ALRM ABRT PIPE TSTP";
const OWN_TOOLS = "PATH=$PATH:/usr/bin:/bin";
/** A wrapper that meets a limit leaves the stop to Pi for this long, since Pi also reaches what left the group. */
const PI_FIRST_MS = 1000;

/** The wrapper's relays and timers are spelled unusually, so that the process table tells them from a command's. */
export const HELPER_ARGUMENTS = /^(cat -u|tee -i|dd skip=0 bs=\d+ count=\d+|sleep 0\d+\.\d{3})$/;
const RELAY = "cat -u";
/** Busybox's `cat` holds back what it reads from a socket. */
const INPUT_RELAY = "tee -i";
const sleep = (ms: number): string => `sleep 0${(ms / 1000).toFixed(3)}`;

/**
 * The wrapper ignores signals: it outlives `kill 0` to tell the true code, and its relay outlives SIGTERM to keep
 * what the command prints as it cleans up.
 */
const prelude = ({ graceMs }: Launch, token: string): string => `trap '' ${SIGNALS}
_pi_report() { echo "${token} $*" >&2; }
_pi_stop() { kill -TERM 0; ${sleep(graceMs)}; kill -KILL 0; }`;

/**
 * Runs the command with every signal at its default, then writes the exit marker after its output. The write is
 * retried because a command may leave the pipe full and non-blocking.
 */
function producer(launch: Launch, onExit = ""): string {
  const mark = `for _pi_try in 1 2 3 4 5 6 7 8 9 10; do echo ${marker("EXIT", launch.log.nonce)}:$_pi_code && break; sleep 0.05; done`;
  // Redirections get an `exec` of their own: beside a command, bash 3.2 hands it copies of the old descriptors.
  // Bash quotes a job that dies of a signal, so the command's text is kept out of the job, in a function.
  return `{
  _pi_run() { ${execCommand(launch)}; }
  (trap - ${SIGNALS}; _pi_report started; exec 2>&1; _pi_run)
  _pi_code=$?; ${OWN_TOOLS}
  ${launch.mayRunAgain ? "" : mark}
  ${onExit}
  _pi_report exit $_pi_code
}`;
}

/**
 * Copies the output to the log, up to the log limit. It goes through a real pipe, because `>/dev/stderr` would
 * truncate a log that was stdout itself. `atLimit` or `onFailure` must read the rest, or the command would block.
 */
function relay(launch: Launch, atLimit: string, onFailure: string): string {
  const { logLimitBytes, isService } = launch;
  const fullCode = 128 + constants.signals.SIGXFSZ;
  const copy = isService && logLimitBytes > 0 ? rollingRelay(launch, fullCode) : `exec ${RELAY}`;
  const blocks = (bytes: number): number => Math.ceil(logLimitBytes / bytes);
  // Outside its POSIX mode every bash counts 1,024 bytes; inside, 3.2 and later ones differ. Other shells count 512.
  const limit = `if [ "$BASH_VERSION" ] && shopt -uo posix; then ulimit -f ${blocks(1024)}; else ulimit -f ${blocks(512)}; fi 2>/dev/null`;
  // With no limit of ours in force, SIGXFSZ comes from the user's own, and is a write that failed.
  return `(ulimit -c 0; ${logLimitBytes > 0 ? limit : "false"} || trap '' XFSZ; ${copy})
  case $? in
    0) ;;
    ${fullCode}) ${atLimit} ;;
    *) ${onFailure} ;;
  esac`;
}

/** The wrapper of an ordinary command. Its reports start with `token`. */
export function relayScript(launch: Launch, token: string): string {
  const stop = (report: string): string => `_pi_report ${report}
      (trap - TERM; ${sleep(PI_FIRST_MS)} || exit; trap '' TERM; _pi_stop) >/dev/null 2>&1 &
      ${RELAY} >/dev/null`;
  const onFailure = launch.isForeground ? `_pi_report unlogged; ${RELAY} >&2` : stop("fault");
  const input = launch.input === "pipe" ? `{ ${OWN_TOOLS}; exec ${INPUT_RELAY} 2>/dev/null; } |` : "exec </dev/null";
  return `${prelude(launch, token)}
${input}
${producer(launch)} | {
  ${OWN_TOOLS}
  ${relay(launch, stop("limit"), onFailure)}
  _pi_report drained
}`;
}

/**
 * The wrapper of a detached command, which enforces the deadline and the log limit with no Pi running. It records
 * the end in symbolic links: they are atomic, the first writer wins, and they work when no file may grow.
 */
export function detachedScript(launch: Launch, token: string, detach: NonNullable<Launch["detach"]>): string {
  const { folder, timeoutSeconds = 0 } = detach;
  const [code, reason] = [quote(`${folder}/code`), quote(`${folder}/reason`)];
  // The deadline also covers leftovers that keep the output open. VTALRM cancels it, even before the trap is set.
  const deadline = `{
  ${OWN_TOOLS}; trap 'kill -KILL $!; exit' VTALRM
  ${sleep(timeoutSeconds * 1000)} & wait $! || exit
  trap '' VTALRM; [ -L ${code} ] || ln -s 'timed out' ${reason}; _pi_stop
} >/dev/null 2>&1 & _pi_timer=$!`;
  const cancel = `kill -s VTALRM $_pi_timer; [ -L ${reason} ] || wait`;
  const stop = (why: string): string => `ln -s '${why}' ${reason}; _pi_stop >/dev/null 2>&1 & ${RELAY} >/dev/null`;
  return `${prelude(launch, token)}
exec </dev/null
${timeoutSeconds ? deadline : ""}
${producer(launch, `ln -s $_pi_code ${code}`)} | {
  ${OWN_TOOLS}
  ${relay(launch, stop("log limit passed"), stop("log write failed"))}
}
${timeoutSeconds ? cancel : ""}`;
}

/**
 * The wrapper of a command in a terminal. The exit is reported in an escape sequence, so it never shows on the screen.
 * The wrapper then stops itself until Pi has seen it: a terminal that closes first may lose its last output.
 */
export function terminalScript(launch: Launch, token: string): string {
  const terminalVariables = Object.keys(launch.env).filter(
    (name) => name.endsWith("TTY") && launch.env[name] === OWN_TERMINAL,
  );
  const report = launch.mayRunAgain ? ":%s" : `${marker("EXIT", launch.log.nonce)}:%s\\n`;
  return `trap : ${SIGNALS}
(${OWN_TOOLS}; exec stty iutf8 2>/dev/null)
${terminalVariables.map((name) => `${name}=$(${OWN_TOOLS}; exec tty)`).join("\n")}
exec 3>&2 2>/dev/null
(exec 2>&3 3>&-; ${execCommand(launch)})
_pi_code=$?; trap '' TTOU
printf '\\033]${EXIT_OSC};${token};${report}\\007' $_pi_code
kill -STOP $$
exit $_pi_code`;
}
