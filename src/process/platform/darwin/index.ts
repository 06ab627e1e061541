import { every, LIVENESS_MS } from "../../../streams/time.ts";
import { send } from "../../pid.ts";
import type { Inspector } from "../posix/inspector.ts";
import { posixSystem } from "../posix/system.ts";
import type { System } from "../system.ts";
import { listing, SYSTEM_FIRST } from "./listing.ts";
import { folderOf, listeningSockets, openPorts } from "./ports.ts";
import { footprints, readTable, tagged } from "./table.ts";

/** `ps` does not show what a process waits for. These have little else to wait for, once they have no child. */
const INPUT_READER = /^(?:(?:ba|da|z)?sh|cat|head|grep|sed|awk|jq|xargs)$/;

const inspector: Inspector = {
  forgetsChildren: true,
  hidesTags: true,
  all: () => readTable(["-A"]),
  find: async (pid) => (await readTable(["-p", String(pid)]))[0],
  youngerThan: async () => undefined,
  argumentsOf: async (pid) => (await listing("ps", ["-ww", "-o", "args=", "-p", String(pid)])).trim(),
  environmentOf: (pid) => listing("ps", ["-Eww", "-o", "args=", "-p", String(pid)]).catch(() => ""),
  tagged,
  footprints,
  folderOf,
  readsInput: async ({ name, isRunnable }) => !isRunnable && INPUT_READER.test(name),
  listeningSockets,
  openPorts,
};

/** macOS, seen through `ps` and `lsof`. */
export const darwin = (): System =>
  posixSystem({
    inspector,
    signalGroup(group, signal) {
      // macOS signals a group one process at a time, so the second half of `a; b` could start.
      if (signal === "SIGKILL") send(-group, "SIGSTOP");
      send(-group, signal);
    },
    setupScript: () => "",
    tableScript: {
      list: `PATH=${SYSTEM_FIRST}$PATH ps -A -o pid= -o ppid= -o pgid= -o stat= | while read -r pid parent group state; do
  case $state in Z*) ;; *) echo $pid:$parent:$group:$group ;; esac
done`,
      isNamed: `PATH=${SYSTEM_FIRST}$PATH ps -ww -o args= -p $1 | grep -q "$2"`,
    },
    oldShells: ["/bin/bash", "/bin/sh"],
    livenessTicks: every(LIVENESS_MS),
    terminalLineBytes: 1023,
  });
