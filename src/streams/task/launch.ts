import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { makePrivateFolder } from "../log/storage.ts";
import type { LaunchRequest, Plan, ProcessIdentity } from "../process/platform/platform.ts";
import type { EngineContext } from "./context.ts";
import type { Launched } from "./events.ts";
import { isService } from "./spec.ts";
import { FORMAT_VERSION, poolFolder, writeTaskRecord } from "./store/records.ts";
import type { Task } from "./task.ts";

export interface LaunchOptions {
  readonly plan: Plan;
  /** The descriptor of the task's new log. */
  readonly fd: number;
  readonly isForeground: boolean;
}

async function launchDetached(context: EngineContext, task: Task, request: LaunchRequest): Promise<Launched> {
  const { root, sessionId, platform, clock } = context;
  const poolId = `pool-${randomBytes(4).toString("hex")}`;
  const folder = poolFolder(root, poolId);
  const { detach: _detach, stdin: _stdin, ...spec } = task.spec;
  const record = ({ pid, start: processStart }: ProcessIdentity): void => {
    const identity = { poolId, sessionId, taskId: task.id, nonce: task.log.nonce, pid, processStart };
    writeTaskRecord(root, {
      version: FORMAT_VERSION,
      ...identity,
      startedAt: clock.now(),
      graceMs: request.graceMs,
      logLimitBytes: request.logLimitBytes,
      spec,
    });
  };
  makePrivateFolder(folder);
  try {
    const detach = { folder, sessionId, timeoutSeconds: spec.timeout, record };
    return { poolId, execution: await platform.launch({ ...request, detach }) };
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

/** Starts a task's command. */
export async function launch(
  context: EngineContext,
  task: Task,
  { plan, fd, isForeground }: LaunchOptions,
): Promise<Launched> {
  const { spec, log } = task;
  log.limitBytes = context.settings.logLimitBytes;
  const request: LaunchRequest = {
    plan,
    cwd: spec.cwd,
    // A server's stdin stays open, since some quit at the end of input. A detached one has nobody to hold it.
    input: spec.stdin ?? (spec.server && !spec.detach ? "pipe" : "none"),
    needsInput: spec.stdin !== undefined,
    taskId: isForeground ? undefined : task.id,
    isForeground,
    isService: isService(spec),
    log: { path: log.path, fd, nonce: log.nonce, listedPath: () => (task.isListed ? log.path : undefined) },
    logLimitBytes: context.settings.logLimitBytes,
    graceMs: context.settings.killGraceSeconds * 1000,
  };
  if (spec.detach) return launchDetached(context, task, request);
  return {
    execution: await context.platform.launch(request),
    location: "route" in plan ? plan.route.location : undefined,
  };
}
