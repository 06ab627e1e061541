import { every, LIVENESS_MS } from "../../../streams/time.ts";
import { send } from "../../pid.ts";
import type { Inspector } from "../posix/inspector.ts";
import { posixSystem } from "../posix/system.ts";
import type { System } from "../system.ts";
import { listing } from "./listing.ts";
import { listeningSockets } from "./ports.ts";
import { readTable, tagged } from "./table.ts";

const inspector: Inspector = {
  all: () => readTable(["-A"]),
  find: async (pid) => (await readTable(["-p", String(pid)]))[0],
  youngerThan: async () => undefined,
  argumentsOf: async (pid) => (await listing("ps", ["-ww", "-o", "args=", "-p", String(pid)])).trim(),
  environmentOf: (pid) => listing("ps", ["-Eww", "-o", "args=", "-p", String(pid)]),
  tagged,
  listeningSockets,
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
    tagScript: () => "",
    tableScript: {
      list: `ps -A -o pid= -o ppid= -o pgid= -o stat= | while read -r pid parent group state; do
  case $state in Z*) ;; *) echo $pid:$parent:$group:$group ;; esac
done`,
      isNamed: 'ps -ww -o args= -p $1 | grep -q "$2"',
    },
    oldShells: ["/bin/bash", "/bin/sh"],
    livenessTicks: every(LIVENESS_MS),
    terminalLineBytes: 1023,
  });
