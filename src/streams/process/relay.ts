import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { firstValueFrom, type Observable, ReplaySubject } from "rxjs";
import { outcomeOf, streamInput, supervise } from "./child.ts";
import type { Execution, ExecutionEvent, Launch } from "./execution.ts";
import { guard } from "./guard.ts";
import { relayScript, shellRunning } from "./wrapper.ts";

export interface Wrapper {
  readonly child: ChildProcess;
  readonly pid: number;
  /** The wrapper's descriptor 3. */
  readonly control: Socket;
  /** Its lines. Replays, and completes once the wrapper is gone. */
  readonly reports: Observable<string>;
}

export const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

/** Starts a wrapper script as the leader of a new session. Nothing of it keeps Pi alive. */
export async function spawnWrapper(
  script: string,
  name: string,
  launch: Launch,
  stdio: StdioOptions,
): Promise<Wrapper> {
  const { argv, env } = shellRunning(script, name, launch.env);
  const child = spawn(argv[0], argv.slice(1), { cwd: launch.cwd, env, detached: true, stdio });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const control = child.stdio[3] as Socket;
  const reports = new ReplaySubject<string>();
  createInterface({ input: control })
    .on("line", (line) => reports.next(line))
    .on("error", () => {}); // a killed wrapper resets the socket, and `close` follows
  child.on("error", (error) => launch.absorb("wrapper", error)).on("close", () => reports.complete());
  for (const handle of [child, control, child.stdin as Socket | null]) handle?.unref();
  control.on("error", () => {});
  return { child, pid: child.pid, control, reports };
}

/** Runs a local command with its output relayed to the log, so that Pi reads none of it unless someone listens. */
export async function runRelayed(launch: Launch, { input }: { input: boolean }): Promise<Execution> {
  // The wrapper registers itself, or a crash just after the spawn would leak it.
  const guardPipe = guard.pipe(launch.absorb);
  const script = relayScript(launch, { guarded: guardPipe !== undefined, input });
  const stdio: StdioOptions = [input ? "pipe" : "ignore", launch.logFd, "ignore", "pipe", guardPipe ?? "ignore"];
  const { child, pid, reports } = await spawnWrapper(script, "pi-bg-task", launch, stdio);

  const events = new ReplaySubject<ExecutionEvent>();
  let reported = false;
  let complaint = "";
  reports.subscribe({
    next(report) {
      const code = /^exit (\d+)$/.exec(report)?.[1];
      if (code || report === "drained") child.stdin?.destroy();
      if (code) {
        reported = true;
        events.next({ type: "exit", outcome: { kind: "exited", code: Number(code) } });
      } else if (report === "fault") events.next({ type: "fault", detail: complaint || "the relay was killed" });
      else if (report.startsWith("cat:")) complaint = report.slice(report.lastIndexOf(":") + 1).trim();
    },
    complete() {
      if (!reported) events.next({ type: "exit", outcome: outcomeOf(null, child.signalCode) });
      events.next({ type: "closed" });
      events.complete();
    },
  });
  const execution: Execution = {
    ...supervise(pid, () => hasExited(child), launch),
    events: events.asObservable(),
    input: child.stdin ? streamInput(child.stdin) : undefined,
  };
  // Until it reports the start, the command would ignore a SIGTERM.
  await firstValueFrom(reports, { defaultValue: undefined });
  return execution;
}
