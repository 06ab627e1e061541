import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { EventReplay } from "../../event-replay.ts";
import { CANNOT_FORK, exitOf, notStarted } from "../../execution.ts";
import { send } from "../../pid.ts";
import { hasExited, unreference } from "../child.ts";
import type { Launch, Wrapper } from "../system.ts";
import { ReportReader } from "./reports.ts";
import { withoutTerminals, wrapperNames } from "./shell.ts";

/** An `sh` that leads a new session and waits for its script on stdin. If Pi dies first, it just exits. */
export interface IdleShell {
  readonly child: ChildProcess;
  readonly pid: number;
  /** It has exited, and its stderr has been read to the end. */
  readonly closed: Promise<unknown>;
}

/** Only the three standard descriptors are used: Bun closes any further pipe twice, and so closes another's file. */
export async function spawnShell(launch: Launch, stdout: number | "ignore"): Promise<IdleShell> {
  const { cwd, env, logError } = launch;
  const [file, ...args] = withoutTerminals(["/bin/sh", "-s", ...wrapperNames(launch)]);
  const child = spawn(file, args, { cwd, env, detached: true, stdio: ["pipe", stdout, "pipe"] });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  child.on("error", (error) => logError("wrapper", error));
  unreference(child);
  return { child, pid: child.pid, closed: new Promise((resolve) => child.once("close", resolve)) };
}

/** Makes the shell a wrapper. Its script's reports start with `token`. */
export function asWrapper({ child, pid, closed }: IdleShell, script: string, token: string, launch: Launch): Wrapper {
  const replay = new EventReplay();
  const reader = new ReportReader(token, launch.log.nonce);
  const hasInput = launch.input === "pipe" && !launch.detach;
  const start = Promise.withResolvers<string | undefined>();
  child.stderr?.on("data", (bytes) => {
    for (const report of reader.push(bytes)) {
      if (report.type === "started") start.resolve(undefined);
      else replay.next(report);
      if (report.type === "limit" && report.detail === CANNOT_FORK) start.resolve(CANNOT_FORK);
    }
  });
  void closed.then(() => {
    start.resolve(reader.cause ?? `its shell ended at once (${child.signalCode ?? `code ${child.exitCode}`})`);
    if (child.signalCode) replay.next(exitOf(null, child.signalCode));
    replay.complete();
  });
  return {
    pid,
    stdin: (hasInput && child.stdin) || undefined,
    events: replay.events,
    hasExited: () => hasExited(child),
    async run() {
      // In braces, none of it runs unless all of it arrives, and the shell reads no further.
      child.stdin?.write(`{\n${script}\nexit\n}\n`);
      if (!hasInput) child.stdin?.end();
      // Until it reports the start, the command would ignore a SIGTERM.
      const failure = await start.promise;
      if (failure) throw notStarted(failure);
    },
    abandon: () => void send(-pid, "SIGKILL"),
  };
}
