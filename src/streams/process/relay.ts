import type { StdioOptions } from "node:child_process";
import { firstValueFrom, lastValueFrom, ReplaySubject, takeUntil } from "rxjs";
import { after, FOLLOW_MS } from "../time.ts";
import { outcomeOf, streamInput, supervise } from "./child.ts";
import type { Execution, ExecutionEvent, Launch } from "./execution.ts";
import { guard } from "./guard.ts";
import { hasExited, spawnWrapper } from "./spawning.ts";
import type { Standby } from "./standby.ts";
import { relayScript, shellRunning } from "./wrapper.ts";

export interface RelayOptions {
  readonly input: boolean;
  /** For a command with no input that someone is waiting on. */
  readonly standby?: Standby | undefined;
}

/** Runs a local command with its output relayed to the log, so that Pi reads none of it unless someone listens. */
export async function runRelayed(launch: Launch, { input, standby }: RelayOptions): Promise<Execution> {
  // The wrapper registers itself, or a crash just after the spawn would leak it.
  const guardPipe = guard.pipe(launch.absorb);
  const script = relayScript(launch, { guarded: guardPipe !== undefined, input });
  const stdio: StdioOptions = [input ? "pipe" : "ignore", launch.logFd, "ignore", "pipe", guardPipe ?? "ignore"];
  const { child, pid, reports } =
    (await standby?.run(script, launch, guardPipe)) ??
    (await spawnWrapper({ ...launch, ...shellRunning(script, "pi-bg-task", launch.env) }, stdio));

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
    input: input && child.stdin ? streamInput(child.stdin) : undefined,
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
