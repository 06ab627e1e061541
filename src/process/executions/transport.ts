import { spawn } from "node:child_process";
import { once } from "node:events";
import { type Execution, exitOf } from "../execution.ts";
import { hasExited, streamInput, unreference } from "../platform/child.ts";
import type { Launch, System } from "../platform/system.ts";
import type { Route } from "../providers.ts";
import { ExitLatch } from "./exit-latch.ts";
import { runLocal } from "./local.ts";
import { logWriter } from "./log-writer.ts";
import { superviseChild, superviseStandIn } from "./supervision.ts";

/** Runs a provider's local program, such as `ssh`. It has no wrapper: the provider must hear just how it ended. */
export async function runTransport(system: System, launch: Launch, route: Route): Promise<Execution> {
  if (system.wrapsProviders && !route.spawn) {
    const firstInput = route.initialStdin;
    return runLocal(system, { ...launch, firstInput, input: firstInput === undefined ? launch.input : "none" });
  }
  const [file, ...args] = route.spawn ? launch.argv : system.isolated(launch.argv);
  const { cwd, env } = launch;
  const input = launch.input === "pipe";
  const child = (route.spawn ?? spawn)(file, args, {
    cwd,
    env,
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "pipe", "pipe"],
  });
  if (!route.spawn && child.pid === undefined) throw (await once(child, "error"))[0];

  const latch = new ExitLatch();
  const log = logWriter(launch, latch);
  const close = (code: number | null, signal: NodeJS.Signals | null): void => {
    latch.next(exitOf(code, signal));
    log.close();
    latch.complete();
  };
  for (const output of [child.stdout, child.stderr]) output?.on("data", (data) => log.write(Buffer.from(data)));
  child.on("exit", (code, signal) => latch.next(exitOf(code, signal))).on("close", close);
  child.on("error", (error) => {
    log.write(Buffer.from(`${error.message}\n`));
    close(null, null);
  });
  unreference(child);

  const stdin = child.stdin ? streamInput(child.stdin) : undefined;
  if (route.initialStdin) stdin?.write(route.initialStdin);
  if (!input || route.initialStdin !== undefined) stdin?.end();
  const supervision = route.spawn
    ? superviseStandIn((name) => child.kill(name), latch.events)
    : superviseChild(system, launch, { pid: child.pid as number, hasExited: () => hasExited(child) }, latch);
  return {
    ...supervision,
    events: latch.events,
    input: input ? stdin : undefined,
    dispose() {
      log.close();
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream?.destroy();
      supervision.dispose();
    },
  };
}
