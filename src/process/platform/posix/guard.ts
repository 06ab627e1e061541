import { spawn } from "node:child_process";
import { fstatSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Writable } from "node:stream";
import { EMPTY, filter, map, Subject, take } from "rxjs";
import type { LogError } from "../../../streams/errors.ts";
import { after, sizeTicks } from "../../../streams/time.ts";
import { send } from "../../pid.ts";
import { processWide } from "../../process-wide.ts";
import { unreference } from "../child.ts";
import type { Launch, Registration } from "../system.ts";
import { guardScript, type TableScript } from "./guard-script.ts";
import { shellRunning } from "./shell.ts";

/** The guard acts this long after a deadline, so that a Pi that is awake comes first. */
const PI_FIRST_MS = 500;
/** A guard that is killed is replaced after this long. One that cannot start is tried again with the next command. */
const RESTART_MS = 250;

/** As `printf %b` reads it, with nothing left that a shell would split or expand. */
const escaped = (path: string): string =>
  Buffer.from(path)
    .toString("latin1")
    .replace(/[^\w/.-]/g, (byte) => `\\0${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);

/** One idle shell that kills every registered command when Pi is gone, and keeps their deadlines if Pi is suspended. */
class Guard {
  readonly #script: string;
  /** The line that registers each process group. */
  readonly #lines = new Map<number, string>();
  readonly #deadlines = new Map<number, { at: number; graceMs: number }>();
  readonly #expired = new Subject<number>();
  #pipe: Writable | undefined;

  constructor(script: string) {
    this.#script = script;
  }

  add(group: number, { log, graceMs, isForeground, isService, logError }: Launch): Registration {
    const { ino } = fstatSync(log.fd, { bigint: true });
    const register = (path: string): void => {
      const line = `+ ${group} ${log.nonce} ${ino} ${escaped(path)}\n`;
      this.#lines.set(group, line);
      if (this.#pipe) this.#pipe.write(line);
      else this.#start(logError);
    };
    register(log.path);
    // Once a promoted service's log rolls, its inode no longer finds it.
    const promotion = (isForeground && isService ? sizeTicks : EMPTY)
      .pipe(map(log.listedPath), filter(Boolean), take(1))
      .subscribe(register);

    const cancelDeadline = (): void => void (this.#deadlines.delete(group) && this.#sendDeadlines());
    return {
      expired: this.#expired.pipe(filter((expired) => expired === group)),
      cancelDeadline,
      enforceDeadline: (ms) => {
        this.#deadlines.set(group, { at: performance.now() + ms + PI_FIRST_MS, graceMs });
        this.#sendDeadlines();
      },
      // Once the group is empty, its number may be reused by processes that are not ours.
      release: () => {
        promotion.unsubscribe();
        cancelDeadline();
        if (this.#lines.delete(group)) this.#pipe?.write(`- ${group}\n`);
      },
    };
  }

  #sendDeadlines(): void {
    let previous = performance.now();
    const steps = [...this.#deadlines]
      .sort(([, a], [, b]) => a.at - b.at)
      .map(([group, { at, graceMs }]) => {
        const waitMs = Math.max(0, at - previous);
        previous += waitMs;
        return `${(waitMs / 1000).toFixed(3)} ${group} ${Math.ceil(graceMs / 1000)}`;
      });
    this.#pipe?.write(`@ ${steps.join(" ")}\n`);
  }

  /** Commands still run when there is no guard. */
  #start(logError: LogError): void {
    if (this.#pipe || this.#lines.size === 0) return;
    try {
      const { argv, env } = shellRunning(this.#script, ["pi-bg-guard"], { PATH: `${process.env.PATH}:/usr/bin:/bin` });
      const child = spawn(argv[0], argv.slice(1), { env, cwd: "/", detached: true, stdio: ["pipe", "pipe", "ignore"] });
      child.on("error", (error) => logError("guard", error));
      const { pid, stdin, stdout } = child;
      if (pid === undefined) return;
      unreference(child);
      createInterface({ input: stdout })
        .on("line", (group) => this.#expired.next(Number(group)))
        .on("error", (error) => logError("guard", error));
      child.once("exit", () => {
        send(-pid, "SIGKILL"); // its timer
        this.#pipe = undefined;
        after(RESTART_MS).subscribe(() => this.#start(logError));
      });
      this.#pipe = stdin;
      stdin.write([...this.#lines.values()].join(""));
      if (this.#deadlines.size > 0) this.#sendDeadlines();
    } catch (error) {
      logError("guard", error);
    }
  }
}

export const guardFor = (table: TableScript): Guard => processWide("guard/2", () => new Guard(guardScript(table)));
