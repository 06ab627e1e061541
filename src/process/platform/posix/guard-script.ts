import { marker } from "../../../streams/log/markers.ts";
import { DETACHED_NAME, TASK_NAME } from "./shell.ts";

/** How a shell reads one system's process table. */
export interface TableScript {
  /** Prints `pid:parent:group:session` for each process but zombies. */
  readonly list: string;
  /** Succeeds if the arguments of process `$1` contain `$2`. */
  readonly isNamed: string;
}

/** Adds to `found` the processes in the groups and sessions `$1`, and their descendants, but for detached tasks. */
const FIND_TREES = `
has() { case " $1 " in *" $2 "*) ;; *) return 1 ;; esac; }
take() {
  case $1 in '' | *[!0-9]*) return ;; esac
  has "$found" $1 && return
  has "$roots" $3 || has "$roots" $4 ||
    { has "$found" $2 && ! { [ $1 = $3 ] && is_named $1 ${DETACHED_NAME}; }; } || return
  found="$found $1" grew=1
}
find_trees() {
  roots=$1 grew=1 rows=$(list_processes)
  while [ "$grew" ]; do
    grew=
    for row in $rows; do IFS=:; set -- $row; unset IFS; take "$@"; done
  done
}`;

/**
 * `expire GROUP GRACE` does nothing if the command has ended, whatever it left running. Its log then has the exit
 * marker or, in a terminal, its wrapper has no child.
 */
const DEADLINES = `
any_alive() { for pid; do kill -0 $pid && return; done; }
has_child() { for row in $rows; do row=\${row#*:}; [ "\${row%%:*}" = $1 ] && return; done; return 1; }
has_exit_marker() { find_log "$@" && grep -q ${marker("EXIT", "$1")} "$log"; }
expire() {
  eval "has_exit_marker \\$log_$1" && return
  found=; find_trees $1
  if [ "$found" ]; then ! has_child $1 && is_named $1 ${TASK_NAME} && return; else kill -0 -$1 || return; fi
  echo $1
  kill -TERM \${found:--$1}; kill -CONT \${found:--$1}
  left=$2
  while [ $left -gt 0 ]; do sleep 1; left=$((left - 1)); any_alive -$1 $found || return; done
  find_trees $1; kill -KILL -$1 $found
}
sleep_or_exit() { sleep $1 & wait $! && kill -0 $$ || exit; }
keep_deadlines() {
  inherited=$!; trap '[ "$!" = "$inherited" ] || kill -KILL $!; exit' VTALRM
  while [ $# -gt 0 ]; do sleep_or_exit $1; expire $2 $3 & shift 3; done
  while :; do sleep_or_exit 86400; done # so that its pid stays its own until it is cancelled
}`;

/** A log that is no longer at its path has been renamed by a promotion, and is found by its inode. */
const LOGS = `
find_log() {
  log=$(printf %b "$3")
  [ -e "$log" ] || log=\${log%/*}/$(ls -i "\${log%/*}" | sed -n "s/^ *$2 //p")
  [ -f "$log" ]
}
mark_log() { find_log "$@" && echo ${marker("GONE", "$1")} >>"$log"; }`;

/**
 * The guard reads these lines until Pi's end of the pipe closes, which it does however Pi dies:
 *
 *     + GROUP NONCE INODE PATH      a command to kill then, and its log
 *     - GROUP                       no longer
 *     @ [SECONDS GROUP GRACE]...    all deadlines, each counted from the one before it
 *
 * It prints the group of each command that it stops at a deadline.
 */
export const guardScript = ({ list, isNamed }: TableScript): string => `trap '' HUP INT QUIT TERM PIPE
list_processes() { ${list}; }
is_named() { ${isNamed}; }
${FIND_TREES}${DEADLINES}${LOGS}
cancel_deadlines() { [ "$timer" ] && kill -s VTALRM $timer; timer=; }
live=' '
while read -r change id rest; do
  case $change in
    +) has "$live" $id || live="$live$id "; eval "log_$id=\\$rest" ;;
    -) has "$live" $id && live="\${live%% $id *} \${live#* $id }"; unset log_$id ;;
    @) cancel_deadlines; [ "$id" ] && { keep_deadlines $id $rest & timer=$!; } ;;
  esac
done
for id in $live; do kill -STOP -$id; done
[ "$live" = ' ' ] || { find_trees "$live"; kill -KILL $found; }
for id in $live; do kill -KILL -$id; done
for id in $live; do eval "mark_log \\$log_$id"; done
kill -KILL -$$`;
