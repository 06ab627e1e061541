import type { Activity, Listener } from "../../execution.ts";
import { isOverWithin } from "../../executions/stop-sequence.ts";
import type { ProcessTree } from "../system.ts";
import { type CommandState, killCommand, rootsOf } from "./command-state.ts";
import { listenerFinder } from "./ports.ts";
import { readTable, type WindowsProcess, withDescendants } from "./table.ts";

const UNTRACED = "a process that holds its output open, and whose parent has exited (pid unknown)";

export function checkSignal(name: NodeJS.Signals): void {
  if (name === "SIGTERM" || name === "SIGKILL") return;
  const instead = name === "SIGINT" ? ' With stdin "pty", <C-c> interrupts.' : "";
  throw new Error(`Windows has no ${name}. TERM and KILL both end the task at once.${instead}`);
}

const isActive = (state: CommandState | undefined): boolean =>
  state !== undefined && (!state.hasExited || state.isOutputOpen);

/** The processes of one command. */
export class WindowsProcessTree implements ProcessTree {
  readonly isNeverSuspended = true;
  readonly checkSignal = checkSignal;
  readonly listeners: () => Promise<Listener[]> = listenerFinder(() => this.#processes());
  readonly #state: () => Promise<CommandState | undefined>;
  readonly #startsJobs: boolean;

  /** `state` gives `undefined` once nothing is known any more. `startsJobs`: the command's text has a `&`. */
  constructor(state: () => Promise<CommandState | undefined>, startsJobs = false) {
    this.#state = state;
    this.#startsJobs = startsJobs;
  }

  async hasProcesses(): Promise<boolean> {
    return isActive(await this.#state());
  }

  /** Runs after every command. Listing processes is slow here, so it is done only if some are likely to be left. */
  async hasLeftovers({ daemons }: { daemons: boolean }): Promise<boolean> {
    const state = await this.#state();
    if (!state?.hasExited || !(daemons || this.#startsJobs || state.isOutputOpen)) return false;
    return (await rootsOf(state)).length > 0 || (daemons && isActive(await this.#state()));
  }

  async activity(): Promise<Activity | undefined> {
    const rows = await this.#processes();
    if (rows.length === 0) return undefined;
    return {
      cpuSeconds: rows.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
      isSuspended: false,
      processes: rows.map(({ pid, name }) => ({ pid, name })),
    };
  }

  async signal(name: NodeJS.Signals): Promise<void> {
    checkSignal(name);
    await this.#kill();
  }

  async stopTarget(): ReturnType<ProcessTree["stopTarget"]> {
    let left: CommandState | undefined;
    const isOver = async (): Promise<boolean> => {
      left = await this.#state();
      return !isActive(left);
    };
    const survivor = ({ hasExited, pid }: CommandState): string => (hasExited ? UNTRACED : `its shell (pid ${pid})`);
    return {
      send: async () => (await this.#kill()) || this.hasProcesses(),
      endsWithin: (ms) => isOverWithin(ms, isOver),
      report: () => ({ found: true, daemons: [], survivors: left && isActive(left) ? [survivor(left)] : [] }),
    };
  }

  async #kill(): Promise<boolean> {
    const state = await this.#state();
    return state !== undefined && killCommand(state);
  }

  async #processes(): Promise<WindowsProcess[]> {
    const state = await this.#state();
    if (!state) return [];
    const [table, roots] = await Promise.all([readTable(), rootsOf(state)]);
    // Windows starts one of these for each hidden console.
    return withDescendants(table, roots).filter(({ name }) => name !== "conhost.exe");
  }
}
