import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { LONGEST_TIMER_MS } from "../../../../streams/timer-limit.ts";
import type { LimitReason } from "../../../execution.ts";
import type { LogWriter } from "../../../executions/log-writer.ts";
import { writtenEndRecords } from "../../end-records.ts";
import { takeAnnouncement } from "../bash-session.ts";
import { type CommandState, killCommand } from "../command-state.ts";
import { openLog } from "./job-log.ts";
import type { Job, SupervisorReport } from "./protocol.ts";

/** How long an exit waits for output that is still in the pipes, when a descendant keeps them open. */
const LAST_OUTPUT_MS = 50;
/** The marker has room for three digits, and Windows has longer codes. */
const HIGHEST_MARKED_CODE = 255;

const ignore = (): void => {};

/** A command that a supervisor runs. */
export class Command {
  state: CommandState;
  readonly #job: Job;
  readonly #child: ChildProcess;
  readonly #log: LogWriter;
  readonly #report: (report: SupervisorReport) => void;
  /** The recording of a limit that it met, which must come before that of the exit. */
  #limitRecorded: Promise<unknown> | undefined;

  static async start(job: Job, report: (report: SupervisorReport) => void): Promise<Command> {
    const { argv, cwd, env, hasInput, firstInput } = job;
    let command: Command | undefined;
    const log = openLog(job, (event) => {
      report(event);
      if (event.type === "limit" && command) void command.#stop(event.reason);
    });
    try {
      // Pipes, not the log's descriptor: only then does Node ask Windows for a console with no window.
      const stdin = hasInput || firstInput !== undefined ? "pipe" : "ignore";
      const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: [stdin, "pipe", "pipe"], windowsHide: true });
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      command = new Command(job, child, log, report);
      return command;
    } catch (error) {
      log.close();
      throw error;
    }
  }

  private constructor(job: Job, child: ChildProcess, log: LogWriter, report: (report: SupervisorReport) => void) {
    this.#job = job;
    this.#child = child;
    this.#log = log;
    this.#report = report;
    this.state = { pid: child.pid as number, hasExited: false, isOutputOpen: true };
    for (const stream of [child, child.stdin, child.stdout, child.stderr]) stream?.on("error", ignore);
    child.stdout?.on("data", (bytes) => log.write(bytes));
    child.stderr?.on("data", (bytes) => log.write(this.#withoutAnnouncement(bytes)));
    if (job.firstInput) child.stdin?.write(job.firstInput);
    if (!job.hasInput) this.endInput();
    this.#update({});
    void this.#reportEnd();
    if (job.detach?.timeoutSeconds) void this.#stopAt(Date.now() + job.detach.timeoutSeconds * 1000);
  }

  write(bytes: Buffer): void {
    this.#child.stdin?.write(bytes, (error) => this.#report({ type: "inputTaken", isOpen: !error }));
  }

  endInput(): void {
    this.#child.stdin?.end();
  }

  kill(): Promise<unknown> {
    return killCommand(this.state).catch(ignore);
  }

  release(): void {
    for (const stream of this.#child.stdio) stream?.destroy();
    this.#log.close();
  }

  #update(change: Partial<CommandState>): void {
    this.state = { ...this.state, ...change };
    this.#report({ type: "state", state: this.state });
  }

  #withoutAnnouncement(bytes: Buffer): Buffer {
    if (!this.#job.announcesSession || this.state.session) return bytes;
    const { id, rest } = takeAnnouncement(bytes);
    if (id !== undefined) this.#update({ session: { shell: this.#job.argv[0], id } });
    return rest;
  }

  async #reportEnd(): Promise<void> {
    const closed = new Promise((resolve) => this.#child.once("close", resolve));
    const code = (await new Promise<number | null>((resolve) => this.#child.once("exit", resolve))) ?? 1;
    this.#update({ hasExited: true });
    // After a stall the timer fires before the pipes are read, so they get one more turn.
    await Promise.race([closed, sleep(LAST_OUTPUT_MS).then(() => nextTurn())]);
    if (this.#job.exitMarker) this.#log.mark(`${this.#job.exitMarker}:${Math.min(code, HIGHEST_MARKED_CODE)}\n`);
    await this.#limitRecorded;
    if (this.#job.detach) await writtenEndRecords.writeCode(this.#job.detach.folder, code).catch(ignore);
    this.#report({ type: "exit", outcome: { kind: "exited", code } });
    await closed;
    this.#log.close();
    this.#update({ isOutputOpen: false });
    this.#report({ type: "closed" });
  }

  async #stopAt(deadline: number): Promise<void> {
    while (Date.now() < deadline) await sleep(Math.min(deadline - Date.now(), LONGEST_TIMER_MS), 0, { ref: false });
    await this.#stop("timed out");
  }

  async #stop(reason: LimitReason): Promise<void> {
    const { detach } = this.#job;
    this.#limitRecorded ??= detach && writtenEndRecords.writeKill(detach.folder, reason, "").catch(ignore);
    await this.#limitRecorded;
    await this.kill();
  }
}
