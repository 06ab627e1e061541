// Has bash write down the codes of a script's last pipeline, if that pipeline may have hidden a failure.
import { basename } from "node:path";
import type { LocalPlan } from "../platform.ts";
import { quote } from "./shell.ts";

const PIPE = /(?<!\|)\|(?!\|)/;
/** A script that echoes or traces itself in these ways would show a line that we add. */
const SHOWS_ITS_LINES = /\bset\s[^;&|\n]{0,80}(-[a-z]{0,9}v|verbose)|\btrap\b.{0,500}\bDEBUG\b|BASH_XTRACEFD/;

export const hasBashPipe = ({ shell, script }: LocalPlan): boolean =>
  basename(shell[0]).startsWith("bash") && PIPE.test(script) && !SHOWS_ITS_LINES.test(script);

/**
 * Shell text that runs before the script in `$_pi_command`. `eval` overwrites PIPESTATUS as it returns, so a line is
 * added to the script itself. It keeps `$?`, and prints nothing under `set -x`.
 */
export function recordPipeStatus(script: string, path: string): string {
  const write = `builtin printf '%s ' "\${PIPESTATUS[@]}" >|${quote(path)} || :`;
  const record = (onFailure: string): string =>
    `{ case $?:\${PIPESTATUS[*]} in 0:*[1-9]*) ${write} ;; 0:*) ;; *) ${onFailure} ;; esac; } 2>/dev/null`;
  // The line would become part of an open heredoc, quote or `&&`, so bash first parses the script without running it.
  // An interactive shell ignores `set -n`, and must not go on.
  const isComplete = `[ -z "$(exec 2>&1; shopt -s extglob; eval 'set -n; echo runs; exit\n'"$_pi_command")" ]`;
  const atEnd = `${isComplete} && _pi_command+=${quote(`\n\n${record("(exit $?) && :")}`)}`;
  const atExit = `trap ${quote(record(""))} EXIT`;
  return [
    // A backslash at the very end is a character, and would join two lines instead.
    script.endsWith("\\") ? ":" : atEnd,
    /\bexit\b/.test(script) && !/\btrap\b/.test(script) ? atExit : ":",
  ].join("\n");
}
