import { exhaustMap, lastValueFrom, startWith, takeUntil, takeWhile } from "rxjs";
import { codeOf, isGone } from "../errors.ts";
import { after, every } from "../time.ts";
import { NOTHING_TO_STOP, type StopReport, type StopRequest } from "./execution.ts";
import { argumentsOf, HAS_PROCFS, type Proc, processesAfter, processTable } from "./table.ts";
import { tagged } from "./tags.ts";
import { DETACHED_NAME } from "./wrapper.ts";

export const KILL_WAIT_MS = 1000;
const DEATH_CHECK_MS = 25;

/** Returns whether the target exists. A negative `target` is a process group. */
function send(target: number, signal: NodeJS.Signals | 0): boolean {
  // 0 and -1 would mean Pi's own group, and everything the user runs.
  if (!Number.isInteger(target) || Math.abs(target) <= 1) return false;
  try {
    return process.kill(target, signal);
  } catch (error) {
    if (!isGone(error) && codeOf(error) !== "EPERM") throw error;
    return !isGone(error);
  }
}

const identity = ({ pid, start }: Proc): string => `${pid}@${start}`;
const describe = ({ name, pid }: Proc): string => `${name} (pid ${pid})`;

export interface Lineage {
  /** The pid of the wrapper, which leads the command's group and session. */
  readonly leader: number;
  readonly nonce: string;
  /** Whether the process that now has that pid is still the wrapper. */
  isLeader(proc: Proc): boolean;
  /** The group has been under our eyes since it began, so its number cannot have passed to a stranger. */
  isWatched(): boolean;
}

/** Every process that one command started. */
export class Family {
  readonly #lineage: Lineage;

  constructor(lineage: Lineage) {
    this.#lineage = lineage;
  }

  /** The group, the session, those in `known`, and all their descendants. */
  async members(known: readonly Proc[] = []): Promise<Proc[]> {
    const table = await processTable();
    const wanted = new Set(known.map(identity));
    const found = new Set([...(await this.#core(table)), ...table.filter((proc) => wanted.has(identity(proc)))]);
    const children = Map.groupBy(table, ({ parent }) => parent);
    for (const member of found) {
      for (const child of children.get(member.pid) ?? []) {
        if (!found.has(child) && !(await this.#isOthersDetachedTask(child))) found.add(child);
      }
    }
    return [...found].filter(({ pid }) => pid !== process.pid);
  }

  /** Runs after every command, so it looks closely only when a quick look finds something. */
  async isAlive(): Promise<boolean> {
    const { leader } = this.#lineage;
    const suspected = send(-leader, 0) || (await processesAfter(leader)).some(({ session }) => session === leader);
    return suspected && (await this.members()).length > 0;
  }

  /** Whether anything but the wrapper's own pipeline is left. Orphans have a new parent, so they stand out. */
  async hasLeftovers(): Promise<boolean> {
    if (!(await this.isAlive())) return false;
    const { leader, nonce } = this.#lineage;
    const members = await this.members();
    const pids = new Set(members.map(({ pid }) => pid));
    if (members.some(({ pid, parent }) => pid !== leader && !pids.has(parent))) return true;
    if (!pids.has(leader)) return false;
    // The relay still runs, so a daemon may be holding its pipe.
    const others = (await processTable()).filter(({ pid }) => !pids.has(pid));
    return (await tagged(others, nonce)).length > 0;
  }

  async signal(name: NodeJS.Signals): Promise<void> {
    this.#signalAll(await this.members(), name);
  }

  async stop({ signal, graceMs, daemons }: StopRequest): Promise<StopReport> {
    let left = await this.members();
    const near = new Set(left.map(identity));
    const marked = daemons ? await tagged(await processTable(), this.#lineage.nonce) : [];
    if (marked.length > 0) left = await this.members([...left, ...marked]);
    if (left.length === 0) return NOTHING_TO_STOP;
    const found = new Set(left.map(({ pid }) => pid));
    const strays = left.filter(
      (proc) => !near.has(identity(proc)) && !found.has(proc.parent) && proc.session !== this.#lineage.leader,
    );

    if (signal !== "SIGKILL") {
      this.#signalAll(left, signal);
      this.#signalAll(left, "SIGCONT"); // a stopped process cannot act on it
      left = await this.#outlast(left, graceMs, () => {});
    }
    this.#signalAll(left, "SIGKILL");
    left = await this.#outlast(left, KILL_WAIT_MS, (procs) => this.#signalAll(procs, "SIGKILL"));
    return { found: true, daemons: strays.map(describe), survivors: left.map(describe) };
  }

  /** Waits up to `ms` for `procs` and their offspring to end, and returns who is left. */
  async #outlast(procs: Proc[], ms: number, onLook: (procs: Proc[]) => void): Promise<Proc[]> {
    let left = procs;
    if (left.length === 0) return left;
    const look = async (): Promise<Proc[]> => {
      left = await this.members(left);
      onLook(left);
      return left;
    };
    return lastValueFrom(
      every(DEATH_CHECK_MS).pipe(
        takeUntil(after(ms)),
        startWith(0),
        exhaustMap(look),
        takeWhile((alive) => alive.length > 0, true),
      ),
    );
  }

  async #core(table: readonly Proc[]): Promise<Proc[]> {
    const { leader, nonce } = this.#lineage;
    const holder = table.find(({ pid }) => pid === leader);
    if (holder && !this.#lineage.isLeader(holder)) return [];
    const core = table.filter(({ pid, group, session }) => pid === leader || group === leader || session === leader);
    return holder || core.length === 0 || this.#lineage.isWatched() ? core : tagged(core, nonce);
  }

  async #isOthersDetachedTask({ pid, group }: Proc): Promise<boolean> {
    return pid === group && (await argumentsOf(pid)).includes(DETACHED_NAME);
  }

  #signalAll(procs: readonly Proc[], signal: NodeJS.Signals): void {
    const { leader } = this.#lineage;
    if (procs.some(({ group }) => group === leader)) {
      // macOS signals a group one process at a time, so the second half of `a; b` could start.
      if (!HAS_PROCFS && signal === "SIGKILL") send(-leader, "SIGSTOP");
      send(-leader, signal);
    }
    for (const { pid, group } of procs) if (group !== leader) send(pid, signal);
  }
}
