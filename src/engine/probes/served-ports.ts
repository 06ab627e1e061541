import { activityOf, seeListeners } from "../task/inspect.ts";
import type { Task } from "../task/task.ts";
import { parseEndpoint, portAccepts, portEndpoint } from "./endpoint.ts";

/** How often new ports are looked for: while a server is young, after that if it has printed, and otherwise. */
const SEARCH_MS = { young: 1000, printed: 5000, silent: 30_000 };
const YOUNG_MS = 30_000;
/** A port that has been open for this long was meant to stay. */
const LASTING_MS = 10_000;
/** For a port that closed before its process was known, which counts as having ended. */
const UNKNOWN_PID = -1;

/** The system hands these out to whoever asks for any port, as workers and test servers do. */
const isEphemeral = (port: number): boolean => port >= 32_768;

export interface Served {
  readonly port: number;
  /** Absent for a port that is held outside the task, which can only be checked by connecting. */
  readonly pid?: number;
  readonly openedAt: number;
  /** When it was last seen open, and the log's size a little earlier, since a reason is printed before a port closes. */
  readonly openAt: number;
  readonly logSize: number;
  isOpen(): Promise<boolean>;
}

/** Every port that a server has opened, and which of them have closed. */
export class ServedPorts {
  /** The one that it is known by: its `ready` port, or the one that it was found on. */
  main: number | undefined;
  readonly #task: Task;
  readonly #known = new Map<number, Served>();
  /** Ports that some other look at the task has found, and the log's size by then. */
  readonly #reported = new Map<number, number>();
  readonly #youngUntil: number;
  #searched = { at: Number.NEGATIVE_INFINITY, logSize: 0 };
  #lastLogSize: number;

  constructor(task: Task) {
    this.#task = task;
    this.#youngUntil = task.clock.now() + YOUNG_MS;
    this.#lastLogSize = task.log.written();
    this.main = task.state.ready?.port;
    const port = this.main;
    if (port) this.#sawOpen({ port, isOpen: () => this.#accepts(port) }, this.#lastLogSize);
  }

  /** A port that a list or a result has shown is followed, even if it closes before the next search. */
  note(ports: readonly number[]): void {
    for (const port of ports) if (!this.#known.has(port)) this.#reported.set(port, this.#lastLogSize);
  }

  /** The ports that are closed, by a check that is cheap. Now and then it also looks for new ones. */
  async check(): Promise<Served[]> {
    const [now, logSize] = [this.#task.clock.now(), this.#task.log.written()];
    const earlierSize = this.#lastLogSize;
    this.#lastLogSize = logSize;
    const closed: Served[] = [];
    for (const served of [...this.#known.values()]) {
      if (await served.isOpen().catch(() => true)) this.#sawOpen(served, earlierSize);
      else closed.push(served);
    }
    const pace = now < this.#youngUntil ? "young" : logSize === this.#searched.logSize ? "silent" : "printed";
    const isDue = this.#reported.size > 0 || now - this.#searched.at >= SEARCH_MS[pace];
    return closed.length === 0 && isDue ? this.search() : closed;
  }

  /** Looks up all the task's sockets, and gives the ports that are closed. */
  async search(): Promise<Served[]> {
    const { clock, log, spec } = this.#task;
    this.#searched = { at: clock.now(), logSize: log.written() };
    const listeners = await seeListeners(this.#task);
    const added = listeners?.filter(({ port }) => !this.#known.has(port)) ?? [];
    const mainPid = this.#known.get(this.main ?? 0)?.pid;
    for (const listener of listeners ?? []) {
      const before = this.#known.get(listener.port);
      this.#sawOpen(listener, before?.pid === listener.pid ? before.logSize : this.#searched.logSize);
    }
    for (const [port, logSize] of this.#reported) {
      if (!this.#known.has(port)) this.#sawOpen({ port, pid: UNKNOWN_PID, isOpen: async () => false }, logSize);
    }
    this.#reported.clear();
    for (const served of await this.#closedBeside(listeners)) {
      // A server that takes any free port comes back on another.
      const isFixed = spec.ready && served.port === this.main;
      const index = isFixed ? -1 : added.findIndex(({ port }) => isEphemeral(served.port) || !isEphemeral(port));
      const [successor] = index < 0 ? [] : added.splice(index, 1);
      if (successor && served.port === this.main) this.main = successor.port;
      // A server that has been restarted need not open all that it once had.
      const isOfEarlierRun = served.pid === mainPid && this.#known.get(this.main ?? 0)?.pid !== mainPid;
      if (successor || isOfEarlierRun) this.#known.delete(served.port);
    }
    this.main ??= listeners?.[0]?.port;
    return this.#closedBeside(listeners);
  }

  /**
   * Those of `closed` whose closing is a fault, and not the end of a helper's work. Its main port is, if that is its
   * `ready` port or none is left. Any other needs two signs of three: its process has ended, it was meant to stay, or the output shows trouble.
   */
  async faultsAmong(closed: readonly Served[], showsTrouble: (served: Served) => Promise<boolean>): Promise<Served[]> {
    if (closed.length === 0) return [];
    const main = closed.find(({ port }) => port === this.main);
    const faults = main && (this.#task.spec.ready || closed.length === this.#known.size) ? [main] : [];
    const pids = (await activityOf(this.#task))?.processes.map(({ pid }) => pid);
    for (const served of closed) {
      const [isFixed, hasLasted] = [!isEphemeral(served.port), served.openAt - served.openedAt >= LASTING_MS];
      // A worker goes down with its server, and need not come back with it.
      if (faults.includes(served) || (faults.length > 0 && !isFixed)) continue;
      const wasToStay = served === main ? isFixed || hasLasted : isFixed && hasLasted;
      const signs = [!pids?.includes(served.pid ?? 0), wasToStay, await showsTrouble(served)];
      if (signs.filter(Boolean).length >= 2) faults.push(served);
    }
    return faults;
  }

  /** Stops checking ports that have closed in the normal course. */
  forget(ports: readonly Served[]): void {
    for (const { port } of ports) this.#known.delete(port);
    if (!this.#known.has(this.main ?? 0)) this.main = [...this.#known.keys()].sort((a, b) => a - b)[0];
  }

  #accepts(port: number): Promise<boolean> {
    const ready = parseEndpoint(this.#task.facts.ready ?? "");
    return portAccepts(ready?.port === port ? ready : portEndpoint(port));
  }

  #sawOpen({ port, pid, isOpen }: Pick<Served, "port" | "pid" | "isOpen">, logSize: number): void {
    const now = this.#task.clock.now();
    const openedAt = this.#known.get(port)?.openedAt ?? now;
    this.#known.set(port, { port, pid, isOpen, openedAt, openAt: now, logSize });
  }

  /** A port that was the task's own is open only as its own. Where sockets cannot be seen, it can only be tried. */
  async #closedBeside(listeners: readonly { port: number }[] | undefined): Promise<Served[]> {
    const unlisted = [...this.#known.values()].filter(({ port }) => !listeners?.some((one) => one.port === port));
    const accepts = await Promise.all(unlisted.map(({ port, pid }) => (!listeners || !pid) && this.#accepts(port)));
    return unlisted.filter((_, index) => !accepts[index]).sort((a, b) => a.port - b.port);
  }
}
