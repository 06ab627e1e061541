import { setImmediate as nextTurn } from "node:timers/promises";
import type { Activity, Footprint, Listener } from "../../execution.ts";
import { isOverWithin } from "../../executions/stop-sequence.ts";
import { send } from "../../pid.ts";
import type { ProcessTree, TreeRoot } from "../system.ts";
import type { Inspector, ProcessInfo } from "./inspector.ts";
import { listenersOf } from "./listeners.ts";
import { HELPER_ARGUMENTS } from "./scripts.ts";
import { DETACHED_NAME, WRAPPER_ARGUMENTS } from "./shell.ts";

/** Pids cannot have gone all the way round in this time, so a higher pid is a younger process. */
const SHORT_RUN_MS = 2000;
const SHELL = /^(?:ba|da|z)?sh$/;
const MORE_LOOKS = 4;
/** A process of this age is past the `exec` that follows its fork. */
const SETTLED_MS = 3000;
const MOST_REMEMBERED = 256;

export interface TreeAccess {
  readonly inspector: Inspector;
  signalGroup(group: number, signal: NodeJS.Signals): void;
}

const identity = ({ pid, start }: ProcessInfo): string => `${pid}@${start}`;
const describe = ({ name, pid }: ProcessInfo): string => `${name} (pid ${pid})`;

function childless(procs: readonly ProcessInfo[]): ProcessInfo[] {
  const parents = new Set(procs.map(({ parent }) => parent));
  return procs.filter(({ pid }) => !parents.has(pid));
}

/** Stands for all of a group's processes where the process table cannot be read. */
const wholeGroup = (group: number): ProcessInfo => ({
  pid: -group,
  parent: 0,
  group,
  session: undefined,
  start: "",
  cpuSeconds: 0,
  isStopped: false,
  isRunnable: false,
  name: "process group",
});

let nextScan: Promise<ProcessInfo[]> | undefined;

/** Every live process. Callers in the same turn of the event loop share one scan. */
function processTable(inspector: Inspector): Promise<ProcessInfo[]> {
  nextScan ??= nextTurn().then(async () => {
    nextScan = undefined;
    const table = await inspector.all();
    if (table.length === 0) throw new Error("the process table cannot be read");
    return table;
  });
  return nextScan;
}

/** The processes of a command whose wrapper leads a process group and a session. */
export class PosixProcessTree implements ProcessTree {
  readonly #root: TreeRoot;
  readonly #inspector: Inspector;
  readonly #signalGroup: TreeAccess["signalGroup"];
  readonly #arguments = new Map<string, string>();
  readonly #createdAt = Date.now();
  /** When the group was last known to be the command's. */
  #confirmedAt = 0;

  constructor(root: TreeRoot, { inspector, signalGroup }: TreeAccess) {
    this.#root = root;
    this.#inspector = inspector;
    this.#signalGroup = signalGroup;
  }

  /** Runs after every command, so it reads the whole table only when a quick look finds something. */
  async hasProcesses(): Promise<boolean> {
    const { pid } = this.#root;
    const suspected = send(-pid, 0) || (await this.#inspector.youngerThan(pid))?.some(({ session }) => session === pid);
    return Boolean(suspected) && (await this.#members()).length > 0;
  }

  async hasLeftovers({ daemons }: { daemons: boolean }): Promise<boolean> {
    const { pid: wrapper } = this.#root;
    const members = (await this.hasProcesses()) ? await this.#members() : [];
    const pids = new Set(members.map(({ pid }) => pid));
    // What outlives the command's shell gets a new parent, unlike the wrapper's own pipeline.
    if (members.some(({ pid, parent }) => pid !== wrapper && !pids.has(parent))) return true;
    // A wrapper that still runs may be relaying a daemon's output.
    if (!daemons && !pids.has(wrapper)) return false;
    const isShortRun = this.#root.isWatched() && Date.now() - this.#createdAt < SHORT_RUN_MS;
    const candidates = isShortRun ? await this.#inspector.youngerThan(wrapper) : undefined;
    return (await this.#tagged(candidates)).some(({ pid }) => !pids.has(pid));
  }

  async activity(): Promise<Activity | undefined> {
    let members = await this.#visibleMembers().catch(() => undefined);
    // A shell with no child may be between two short ones, which are then the only sign of its work.
    for (let look = 0; this.#inspector.forgetsChildren && look < MORE_LOOKS; look++) {
      if (!members || !childless(members).some(({ name }) => SHELL.test(name))) break;
      members = await this.#visibleMembers().catch(() => undefined);
    }
    if (!members) return undefined;
    const processes = await this.#withoutWrapper(members);
    return {
      cpuSeconds: processes.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
      isSuspended: processes.length > 0 && processes.every(({ isStopped }) => isStopped),
      processes,
    };
  }

  async footprints(): Promise<Footprint[]> {
    const procs = await this.#withoutWrapper(await this.#visibleMembers());
    return procs.length > 0 ? this.#inspector.footprints(procs) : [];
  }

  async listeners(): Promise<Listener[]> {
    const pids = (await this.#visibleMembers()).map(({ pid }) => pid);
    return listenersOf(pids, this.#inspector);
  }

  async readsInput(): Promise<boolean> {
    const leaves = childless(await this.#withoutWrapper(await this.#visibleMembers()));
    return leaves.length > 0 && (await Promise.all(leaves.map(this.#inspector.readsInput))).every(Boolean);
  }

  async signal(name: NodeJS.Signals): Promise<void> {
    const members = await this.#members();
    // The kernel discards TSTP in a group that no job-control shell looks after, unless a process handles it.
    const isDiscarded = name === "SIGTSTP" && !(await this.#withoutWrapper(members)).some((one) => one.handlesTstp);
    this.#signalAll(members, isDiscarded ? "SIGSTOP" : name);
  }

  async stopTarget({ daemons }: { daemons: boolean }): ReturnType<ProcessTree["stopTarget"]> {
    let left = await this.#members();
    const attached = new Set(left.map(identity));
    const tagged = daemons ? await this.#tagged() : [];
    if (tagged.length > 0) left = await this.#members([...left, ...tagged]);
    const pids = new Set(left.map(({ pid }) => pid));
    const detached = left.filter(
      (proc) => !attached.has(identity(proc)) && !pids.has(proc.parent) && proc.session !== this.#root.pid,
    );

    let lastSignal: NodeJS.Signals | undefined;
    const isOver = async (): Promise<boolean> => {
      left = await this.#members(left);
      if (lastSignal === "SIGKILL") this.#signalAll(left, "SIGKILL"); // for what was forked in the meantime
      return left.length === 0;
    };
    return {
      send: async (signal) => {
        lastSignal = signal;
        this.#signalAll(left, signal);
        if (signal !== "SIGKILL") this.#signalAll(left, "SIGCONT"); // a stopped process cannot act on a signal
        return left.length > 0;
      },
      endsWithin: (ms) => isOverWithin(ms, isOver),
      report: () => ({ found: true, daemons: detached.map(describe), survivors: left.map(describe) }),
    };
  }

  /** With no process table, the group can still be signalled, as long as it is certainly the command's. */
  #members(known: readonly ProcessInfo[] = []): Promise<ProcessInfo[]> {
    const { pid } = this.#root;
    return this.#visibleMembers(known).catch((error) => {
      if (!send(-pid, 0)) return [];
      if (!this.#root.isWatched()) throw error;
      return [wholeGroup(pid)];
    });
  }

  /** Those of `candidates`, or of all processes, that carry the command's tag, as far as that can be seen. */
  async #tagged(candidates?: readonly ProcessInfo[]): Promise<ProcessInfo[]> {
    const procs = candidates ?? (await processTable(this.#inspector).catch(() => []));
    return this.#inspector.tagged(procs, this.#root.nonce).catch(() => []);
  }

  /** The group, the session, those in `known`, and all their descendants. */
  async #visibleMembers(known: readonly ProcessInfo[] = []): Promise<ProcessInfo[]> {
    const table = await processTable(this.#inspector);
    const wanted = new Set(known.map(identity));
    const found = new Set([...(await this.#inSession(table)), ...table.filter((proc) => wanted.has(identity(proc)))]);
    const children = Map.groupBy(table, ({ parent }) => parent);
    for (const member of found) {
      for (const child of children.get(member.pid) ?? []) {
        if (!found.has(child) && !(await this.#isAnotherDetachedTask(child))) found.add(child);
      }
    }
    return [...found].filter(({ pid }) => pid !== process.pid);
  }

  /** The wrapper's group and session, unless their number has passed to a stranger. */
  async #inSession(table: readonly ProcessInfo[]): Promise<ProcessInfo[]> {
    const { pid: id } = this.#root;
    const leader = table.find(({ pid }) => pid === id);
    if (leader && !this.#root.isSame(leader.start)) return [];
    const procs = table.filter(({ pid, group, session }) => pid === id || group === id || session === id);
    if (procs.length === 0 || this.#root.isWatched()) return procs;
    // A group's number is not reused while it has a member, so one member from the command's time proves it ours.
    const knownUntil = Math.max(this.#confirmedAt, (await this.#root.endedAt?.()) ?? 0);
    const isProved = this.#inspector.hidesTags && procs.some(({ startedAt = Number.NaN }) => startedAt <= knownUntil);
    if (!leader && !isProved) return this.#tagged(procs);
    this.#confirmedAt = Date.now();
    return procs;
  }

  /** Remembered, since on macOS each answer takes a run of `ps`, and a look at a monorepo's task needs twenty. */
  async #argumentsOf(proc: ProcessInfo): Promise<string> {
    const key = `${identity(proc)} ${proc.name}`;
    const isSettled = Date.now() - (proc.startedAt ?? Number.NaN) > SETTLED_MS;
    const args = this.#arguments.get(key) ?? (await this.#inspector.argumentsOf(proc.pid));
    if (this.#arguments.size >= MOST_REMEMBERED) this.#arguments.clear();
    if (isSettled && args !== "") this.#arguments.set(key, args);
    return args;
  }

  async #isAnotherDetachedTask(proc: ProcessInfo): Promise<boolean> {
    return proc.pid === proc.group && (await this.#argumentsOf(proc)).includes(DETACHED_NAME);
  }

  /** Leaves out the wrapper's shell, its subshells, and the relays and timers that those run. */
  async #withoutWrapper(members: readonly ProcessInfo[]): Promise<ProcessInfo[]> {
    const children = Map.groupBy(members, ({ parent }) => parent);
    const candidates = members.filter(({ pid }) => pid === this.#root.pid);
    const ours = new Set<ProcessInfo>();
    for (const candidate of candidates) {
      const args = await this.#argumentsOf(candidate);
      const isShell = WRAPPER_ARGUMENTS.test(args);
      if (isShell) candidates.push(...(children.get(candidate.pid) ?? []));
      if (isShell || HELPER_ARGUMENTS.test(args)) ours.add(candidate);
    }
    return members.filter((member) => !ours.has(member));
  }

  #signalAll(procs: readonly ProcessInfo[], signal: NodeJS.Signals): void {
    const { pid: leader } = this.#root;
    if (procs.some(({ group }) => group === leader)) this.#signalGroup(leader, signal);
    for (const { pid, group } of procs) if (group !== leader) send(pid, signal);
  }
}
