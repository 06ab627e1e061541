import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { LogError } from "../../../errors.ts";
import { processWide } from "../../../process-wide.ts";
import { DETACHED_NAME, shellRunning } from "./scripts.ts";

const FIND_TREES = `
{ parent[$1] = $2; if (index(live, " " $3 " ") || index(live, " " $4 " ")) found[$1] = 1 }
$1 == $3 && /${DETACHED_NAME}/ { detached[$1] = 1 }
END {
  do {
    grew = 0
    for (pid in parent) if (!(pid in found) && !(pid in detached) && (parent[pid] in found)) { found[pid] = 1; grew = 1 }
  } while (grew)
  for (pid in found) print pid
}`;

// Reads "+ group" and "- group" until Pi's end of the pipe closes, which it does however Pi dies.
const SCRIPT = `trap '' HUP INT QUIT TERM
live=' '
while read -r change id; do
  case $live in *" $id "*) live="\${live%% $id *} \${live#* $id }" ;; esac
  [ "$change" = + ] && live="$live$id "
done
[ "$live" = ' ' ] && exit
for id in $live; do kill -STOP -$id; done
kill -KILL $(ps -Aww -o pid= -o ppid= -o pgid= -o sess= -o args= | awk -v live="$live" '${FIND_TREES}')
for id in $live; do kill -KILL -$id; done`;

/** One idle shell that kills every registered process group, and its offspring, when Pi is gone. */
class Guard {
  readonly #groups = new Set<number>();
  #pipe: Socket | undefined;

  /** The pipe to the guard, started if need be. Commands still run when there is none. */
  pipe(logError: LogError): Socket | undefined {
    if (this.#pipe?.writable) return this.#pipe;
    try {
      const { argv, env } = shellRunning(SCRIPT, ["pi-bg-guard"], { PATH: `${process.env.PATH}:/usr/bin:/bin` });
      const child = spawn(argv[0], argv.slice(1), {
        env,
        cwd: "/",
        detached: true,
        stdio: ["pipe", "ignore", "ignore"],
      });
      child.on("error", (error) => logError("guard", error)).unref();
      if (child.pid === undefined) return undefined;
      this.#pipe = (child.stdin as Socket).on("error", (error) => logError("guard", error)).unref();
      for (const group of this.#groups) this.#pipe.write(`+ ${group}\n`);
      return this.#pipe;
    } catch (error) {
      logError("guard", error);
      return undefined;
    }
  }

  add(group: number, logError: LogError): void {
    this.#groups.add(group);
    this.pipe(logError)?.write(`+ ${group}\n`);
  }

  /** An emptied group's number may be given to a stranger. */
  remove(group: number): void {
    if (this.#groups.delete(group) && this.#pipe?.writable) this.#pipe.write(`- ${group}\n`);
  }
}

export const guard: Guard = processWide("guard/1", () => new Guard());
