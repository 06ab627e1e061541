import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { makePrivateFolder } from "../log/storage.ts";
import type { LaunchRequest, Plan, Platform } from "../process/platform/platform.ts";
import type { NewLog } from "./log-folder.ts";
import { FORMAT_VERSION, poolFolder, writeTaskRecord } from "./records.ts";
import { isService, type TaskHost, type TaskSpec } from "./spec.ts";
import { Task } from "./task.ts";

export type { Plan };

type Host = TaskHost & { readonly root: string; readonly platform: Platform };

/** Starts a command, writing to a log that has been created for it. */
export async function launchTask(spec: TaskSpec, plan: Plan, { id, log, fd }: NewLog, host: Host): Promise<Task> {
  const parts = { spec, log, startedAt: Date.now(), location: "route" in plan ? plan.route.location : undefined };
  const graceMs = host.settings.killGraceSeconds * 1000;
  const request: LaunchRequest = {
    plan,
    cwd: spec.cwd,
    input: spec.stdin ?? (spec.server ? "pipe" : "none"),
    needsInput: Boolean(spec.stdin),
    taskId: id || undefined,
    isForeground: !id,
    isService: isService(spec),
    log: { path: log.path, nonce: log.nonce, fd },
    logLimitBytes: host.settings.logLimitBytes,
    graceMs,
  };
  if (!spec.detach) return new Task({ ...parts, execution: await host.platform.launch(request) }, host);

  const poolId = `pool-${randomBytes(4).toString("hex")}`;
  const folder = poolFolder(host.root, poolId);
  const { detach: _detach, stdin: _stdin, ...recorded } = spec;
  makePrivateFolder(folder);
  try {
    const execution = await host.platform.launch({
      ...request,
      detach: {
        folder,
        sessionId: host.id,
        timeoutSeconds: spec.timeout,
        record({ pid, start: processStart }) {
          const identity = { poolId, sessionId: host.id, taskId: id, nonce: log.nonce, pid, processStart };
          writeTaskRecord(host.root, {
            version: FORMAT_VERSION,
            ...identity,
            startedAt: parts.startedAt,
            graceMs,
            spec: recorded,
          });
        },
      },
    });
    return new Task({ ...parts, execution, poolId }, host);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}
