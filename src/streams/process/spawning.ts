import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { type Observable, ReplaySubject } from "rxjs";
import type { Launch } from "./execution.ts";

export interface Wrapper {
  readonly child: ChildProcess;
  readonly pid: number;
  /** The wrapper's descriptor 3. */
  readonly control: Socket;
  /** Its lines. Replays, and completes once the wrapper is gone. */
  readonly reports: Observable<string>;
}

export const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

/** Starts a wrapper as the leader of a new session. Nothing of it keeps Pi alive. */
export async function spawnWrapper(
  { argv, env, cwd, absorb }: Pick<Launch, "argv" | "env" | "cwd" | "absorb">,
  stdio: StdioOptions,
): Promise<Wrapper> {
  const child = spawn(argv[0], argv.slice(1), { cwd, env, detached: true, stdio });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const control = child.stdio[3] as Socket;
  const reports = new ReplaySubject<string>();
  createInterface({ input: control })
    .on("line", (line) => reports.next(line))
    .on("error", () => {}); // a killed wrapper resets the socket, and `close` follows
  child.on("error", (error) => absorb("wrapper", error)).on("close", () => reports.complete());
  for (const handle of [child, control, child.stdin as Socket | null]) handle?.unref();
  control.on("error", () => {});
  return { child, pid: child.pid, control, reports };
}
