import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { filter, map, type Observable, Subject } from "rxjs";
import { messageOf } from "../../../../streams/errors.ts";
import { firstWithin } from "../../../../streams/time.ts";
import { LAUNCHER_ERROR } from "../../../execution.ts";
import { hasExited, unreference } from "../../child.ts";
import { systemFolder } from "../programs.ts";
import { type Line, type Order, READY, type SupervisorReport } from "./protocol.ts";

const START_PATIENCE_MS = 30_000;
/** These make Pi's standalone binary, and an Electron program that hosts Pi, run a script. */
const AS_RUNTIME = { BUN_BE_BUN: "1", ELECTRON_RUN_AS_NODE: "1" };

/** Pi's end of a supervisor. */
export class Supervisor {
  readonly pid: number;
  readonly #child: ChildProcess;
  readonly #lines = new Subject<string>();

  /** `names` are for whoever looks at the list of processes, and the first tells it what it is for. */
  static async start(names: readonly string[]): Promise<Supervisor> {
    // Options such as --inspect are meant for Pi and its commands.
    const { NODE_OPTIONS: _options, ...env } = process.env;
    const script = fileURLToPath(new URL("start.mjs", import.meta.url));
    try {
      const child = spawn(process.execPath, [script, ...names], {
        cwd: systemFolder(),
        env: { ...env, ...AS_RUNTIME },
        detached: true, // or Windows would end it with Pi
        windowsHide: true,
        stdio: ["pipe", "pipe", "ignore"],
      });
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      return await new Supervisor(child).#ready();
    } catch (error) {
      const message = `The task supervisor could not be started: ${messageOf(error)}.`;
      throw Object.assign(new Error(message), { code: LAUNCHER_ERROR });
    }
  }

  private constructor(child: ChildProcess) {
    this.pid = child.pid as number;
    this.#child = child;
    unreference(child);
    createInterface({ input: child.stdout as Readable })
      .on("line", (line) => this.#lines.next(line))
      .on("error", () => {}); // `close` follows
    child.on("error", () => {}).on("close", () => this.#lines.complete());
  }

  get hasExited(): boolean {
    return hasExited(this.#child);
  }

  /** What it says of one command from now on. Completes when the supervisor is gone. */
  reports(nonce: string): Observable<SupervisorReport> {
    const head = JSON.stringify({ nonce }).slice(0, -1);
    return this.#lines.pipe(
      filter((line) => line.startsWith(head) && line.endsWith("}")),
      map((line) => JSON.parse(line)),
    );
  }

  send(order: Line<Order>): void {
    this.#child.stdin?.write(`${JSON.stringify(order)}\n`);
  }

  /** It gets no more orders. */
  dismiss(): void {
    this.#child.stdin?.end();
  }

  kill(): void {
    this.#child.kill();
  }

  async #ready(): Promise<this> {
    if (await firstWithin(START_PATIENCE_MS, this.#lines.pipe(filter((line) => line === READY)))) return this;
    const cause = this.hasExited ? `exited with code ${this.#child.exitCode}` : "did not answer";
    this.kill();
    throw new Error(`${process.execPath} ${cause}`);
  }
}
