import { awaitTask, type Engine, type Plan } from "../../engine/index.ts";

const CHECK_MS = 10_000;

/**
 * Whether a shell provider can really run commands. pi-ssh-remote's always starts OpenSSH, which fails on a host that
 * wants a password, while its delegate works there. Running `true` tells which it is without risking a real command.
 */
export async function providerWorks(
  engine: Engine,
  plan: Plan,
  cwd: string,
  abort: AbortSignal | undefined,
): Promise<boolean> {
  const { task, launched } = engine.run({ command: "true", cwd }, () => plan);
  await launched.then(() => awaitTask(task, [], { ms: CHECK_MS, abort })).catch(() => {});
  const { status } = task;
  if (!task.facts.hasEnded) await engine.stop(task, { reason: "timed out", signal: "SIGKILL" }).catch(() => {});
  // A lost link would otherwise keep it in the engine's care.
  task.dispatch({ type: "abandoned" });
  engine.discard(task);
  return status.kind === "exited" && status.code === 0;
}
