import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { firstValueFrom, lastValueFrom, type Observable, ReplaySubject, takeUntil } from "rxjs";
import { after, FOLLOW_MS } from "../time.ts";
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
  let drained = false;
  let complaint = "";
  const close = (): void => {
    events.next({ type: "closed" });
    events.complete();
  };
  reports.subscribe({
    next(report) {
      const [word, code] = report.split(" ");
      if (word === "exit" || word === "drained") child.stdin?.destroy();
      if (word === "exit") {
        reported = true;
        events.next({ type: "exit", outcome: { kind: "exited", code: Number(code) } });
      } else if (word === "drained" && reported) {
        drained = true;
        close();
      } else if (word === "fault") events.next({ type: "fault", detail: complaint || "the relay was killed" });
      else if (word === "cat:") complaint = report.slice(report.lastIndexOf(":") + 1).trim();
    },
    complete() {
      if (!reported) events.next({ type: "exit", outcome: outcomeOf(null, child.signalCode) });
      close();
    },
  });
  const supervision = supervise(pid, () => hasExited(child), launch);
  const execution: Execution = {
    ...supervision,
    events: events.asObservable(),
    input: child.stdin ? streamInput(child.stdin) : undefined,
    async hasLeftovers() {
      // The wrapper is about to exit, and the quick look works only once it has.
      if (drained) await lastValueFrom(reports.pipe(takeUntil(after(FOLLOW_MS))), { defaultValue: undefined });
      return supervision.hasLeftovers();
    },
  };
  // Until it reports the start, the command would ignore a SIGTERM.
  await firstValueFrom(reports, { defaultValue: undefined });
  return execution;
}
