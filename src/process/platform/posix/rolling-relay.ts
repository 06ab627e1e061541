import { fstatSync } from "node:fs";
import { dirname } from "node:path";
import { DROPPED_SUFFIX, MIN_ROLL_SECONDS, partName, ROLLED_SUFFIX, rollingSize } from "../../../streams/log/rolled.ts";
import type { Launch } from "../system.ts";
import { quote } from "./shell.ts";

const MAX_BLOCK_BYTES = 64 * 1024;

/**
 * The body of a subshell that copies its input to a service's log, and rolls the log as `log/log-roller.ts` does.
 * It exits with 0 at the end of input, and with `fullCode` if the log is full and cannot roll.
 *
 * `dd` copies each read at once, never reads ahead, and stops after `count` reads however short they were. So each
 * run may take as many blocks as surely fit, and then the file is measured.
 */
export function rollingRelay(launch: Launch, fullCode: number, minSeconds = MIN_ROLL_SECONDS): string {
  const { log, logLimitBytes, isForeground, rollState } = launch;
  const { start = 0, linesBefore = 0, size = 0, older = "", since = 0 } = rollState ?? {};
  const block = Math.max(1, Math.min(MAX_BLOCK_BYTES, Math.floor(logLimitBytes / 1024)));
  // A foreground command's log is renamed when it is promoted, and does not roll before that.
  const findPromoted = `[ "$promoted" ] || [ -e "$log" ] || {
      promoted=$(ls -i ${quote(dirname(log.path))} | sed -n 's/^ *${fstatSync(log.fd, { bigint: true }).ino} //p')
      [ "$promoted" ] && log=\${log%/*}/$promoted
    }`;
  return `set -f; umask 077; exec 3>&1
  export LC_ALL=C LANG=C; unset IFS BLOCK_SIZE LS_BLOCK_SIZE QUOTING_STYLE CLICOLOR_FORCE
  log=${quote(log.path)} promoted=${isForeground ? "" : "yes"} start=${start} lines=${linesBefore} size=${size} older=${quote(older)}
  writes= since=${rollState ? Math.floor(since / 1000) : "$(date +%s)"}
  while :; do
    count=$(((${logLimitBytes} - size) / ${block}))
    [ $count -gt 0 ] || exit ${fullCode}
    if report=$(exec dd skip=0 bs=${block} count=$count 2>&1 >&3); then
      # Its report ends with the counts of reads and of writes, in whatever language.
      for word in $report; do case $word in [0-9]*+*[0-9]) reads=$writes writes=$word ;; esac; done
      [ $(($reads)) -lt $count ] && exit 0
    else
      # On BSD, SIGINT ends dd even when it is ignored, and it reports no error then.
      code=$?; case $report in '' | *dd:*) echo "$report" | sed -n /dd:/p >&2; exit $code ;; esac
    fi
    ${isForeground ? findPromoted : ""}
    set -- $(ls -ln "$log" 2>/dev/null); size=\${5:-$size}
    [ "$promoted" ] && [ $# -gt 0 ] && [ $size -ge ${rollingSize(logLimitBytes)} ] || continue
    now=$(date +%s); [ $((now - since)) -ge ${minSeconds} ] || [ $now -lt $since ] || continue
    folder=\${log}${ROLLED_SUFFIX}; part=$folder/${partName("$start", "$((start + size))", "$lines")}
    mkdir -p "$folder" && mv -f "$log" "$part" || exit
    exec >>"$log" 3>&1
    dropped=\${older}${DROPPED_SUFFIX}
    [ -e "$older" ] && mv -f "$older" "$dropped" && : >"$dropped" && rm -f "$dropped"
    start=$((start + size)) lines=$((lines + $(wc -l <"$part"))) size=0 older=$part since=$now
  done`;
}
