import { sizeTicks } from "../../../streams/time.ts";
import { send } from "../../pid.ts";
import type { Inspector } from "../posix/inspector.ts";
import { posixSystem } from "../posix/system.ts";
import type { System } from "../system.ts";
import { DIE_BEFORE_PI, footprints } from "./memory.ts";
import { listeningSockets, openPorts } from "./ports.ts";
import { Standby } from "./standby.ts";
import { allProcesses, folderOf, readProc, readProcess, readsInput, youngerThan } from "./table.ts";
import { tagByLimit, tagged } from "./tags.ts";

const inspector: Inspector = {
  all: allProcesses,
  find: async (pid) => readProcess(pid),
  youngerThan,
  argumentsOf: async (pid) => (await readProc(pid, "cmdline")).replaceAll("\0", " ").trim(),
  environmentOf: (pid) => readProc(pid, "environ"),
  tagged,
  footprints,
  folderOf,
  readsInput,
  listeningSockets,
  openPorts,
};

/** Linux, seen through procfs. */
export const linux = (): System =>
  posixSystem({
    inspector,
    signalGroup: (group, signal) => send(-group, signal),
    setupScript: (nonce) => `${tagByLimit(nonce)}\n${DIE_BEFORE_PI}`,
    // A process's name comes second, in brackets, and may hold anything.
    tableScript: {
      list: `cat /proc/[0-9]*/stat | while read -r row; do
  set -f -- \${row##*) }; [ $1 = Z ] || echo \${row%% *}:$2:$3:$4
done`,
      isNamed: 'grep -q "$2" /proc/$1/cmdline',
    },
    oldShells: [],
    standby: new Standby(),
    livenessTicks: sizeTicks,
    terminalLineBytes: 4095,
  });
