import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { ReplaySubject } from "rxjs";
import { outcomeOf, streamInput, supervise } from "./child.ts";
import type { Execution, ExecutionEvent, Launch } from "./execution.ts";
import type { Route } from "./providers.ts";
import { logWriter, superviseStandIn } from "./pump.ts";
import { hasExited } from "./spawning.ts";
import { withoutTerminals } from "./wrapper.ts";

/** Runs a provider's local program, such as `ssh`. It has no wrapper: the provider must hear just how it ended. */
export async function runTransport(launch: Launch, route: Route, { input }: { input: boolean }): Promise<Execution> {
  const [file, ...args] = route.spawn ? launch.argv : withoutTerminals(launch.argv);
  const { cwd, env } = launch;
  const child = (route.spawn ?? spawn)(file, args, { cwd, env, detached: true, stdio: ["pipe", "pipe", "pipe"] });
  if (!route.spawn && child.pid === undefined) throw (await once(child, "error"))[0];

  const events = new ReplaySubject<ExecutionEvent>();
  const log = logWriter(launch.logFd, events);
  let reported = false;
  const report = (code: number | null, signal: NodeJS.Signals | null): void => {
    if (!reported) events.next({ type: "exit", outcome: outcomeOf(code, signal), ...(signal && { signal }) });
    reported = true;
  };
  const close = (code: number | null, signal: NodeJS.Signals | null): void => {
    report(code, signal);
    log.close();
    events.next({ type: "closed" });
    events.complete();
  };
  for (const output of [child.stdout, child.stderr]) {
    output
      ?.on("data", (data) => log.write(Buffer.from(data)))
      .on("error", (error) => launch.absorb("transport", error));
  }
  child.on("exit", report).on("close", close);
  child.on("error", (error) => {
    log.write(Buffer.from(`${error.message}\n`));
    close(null, null);
  });
  for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket | null)?.unref?.();

  const stdin = child.stdin ? streamInput(child.stdin) : undefined;
  if (route.initialStdin) stdin?.write(route.initialStdin);
  if (!input || route.initialStdin !== undefined) stdin?.end();
  const supervision = route.spawn
    ? superviseStandIn((name) => child.kill(name), events)
    : supervise(child.pid as number, () => hasExited(child), launch);
  return {
    ...supervision,
    events: events.asObservable(),
    input: input ? stdin : undefined,
    dispose() {
      log.close();
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream?.destroy();
      supervision.dispose();
    },
  };
}
