import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { concat, defer, EMPTY, firstValueFrom, mergeMap, type Observable, of, ReplaySubject } from "rxjs";
import { type ExecutionEvent, outcomeOf } from "../../execution.ts";
import type { Launch, Program, Wrapper } from "../system.ts";
import { wrapperProgram } from "./scripts.ts";
import { send } from "./signals.ts";

/** A wrapper's `sh`. */
export interface Shell {
  readonly child: ChildProcess;
  readonly pid: number;
  /** Its descriptor 3. */
  readonly control: Socket;
  /** The lines that it writes there. Replays, and completes once it is gone. */
  readonly reports: Observable<string>;
}

/** Starts a shell as the leader of a new session. Nothing of it keeps Pi alive. */
export async function spawnShell(
  { argv, env }: Program,
  { cwd, logError }: Launch,
  stdio: StdioOptions,
): Promise<Shell> {
  const child = spawn(argv[0], argv.slice(1), { cwd, env, detached: true, stdio });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const control = child.stdio[3] as Socket;
  const reports = new ReplaySubject<string>();
  createInterface({ input: control })
    .on("line", (line) => reports.next(line))
    .on("error", () => {}); // a killed wrapper resets the socket, and `close` follows
  child.on("error", (error) => logError("wrapper", error)).on("close", () => reports.complete());
  for (const handle of [child, control, child.stdin as Socket | null]) handle?.unref();
  control.on("error", () => {});
  return { child, pid: child.pid, control, reports };
}

function eventsOf({ child, reports }: Shell): Observable<ExecutionEvent> {
  return defer(() => {
    let complaint = "the relay was killed";
    const meaning = (report: string): ExecutionEvent[] => {
      const [word, code] = report.split(" ");
      if (word === "exit") return [{ type: "exit", outcome: { kind: "exited", code: Number(code) } }];
      if (word === "drained") return [{ type: "closed" }];
      if (word === "fault") return [{ type: "limit", reason: "log write failed", detail: complaint }];
      if (word === "cat:") complaint = report.slice(report.lastIndexOf(":") + 1).trim();
      return [];
    };
    const death = defer(() =>
      child.signalCode ? of<ExecutionEvent>({ type: "exit", outcome: outcomeOf(null, child.signalCode) }) : EMPTY,
    );
    return concat(reports.pipe(mergeMap(meaning)), death);
  });
}

export const asWrapper = (shell: Shell, stdin?: Wrapper["stdin"]): Wrapper => ({
  pid: shell.pid,
  stdin,
  events: eventsOf(shell),
  hasExited: () => shell.child.exitCode !== null || shell.child.signalCode !== null,
  async run() {
    shell.control.write("go\n");
    // Until it reports the start, the command would ignore a SIGTERM.
    await firstValueFrom(shell.reports, { defaultValue: undefined });
  },
  abandon: () => void send(-shell.pid, "SIGKILL"),
});

export async function spawnWrapper(script: string, launch: Launch): Promise<Wrapper> {
  const stdio: StdioOptions = [
    launch.input === "pipe" && !launch.detach ? "pipe" : "ignore",
    launch.log.fd,
    "ignore",
    "pipe",
  ];
  const shell = await spawnShell(wrapperProgram(script, launch), launch, stdio);
  return asWrapper(shell, shell.child.stdin ?? undefined);
}
