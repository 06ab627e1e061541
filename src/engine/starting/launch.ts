import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { concatMap, defaultIfEmpty, type Observable, takeUntil } from "rxjs";
import { releaseControl } from "../../process/executions/remote.ts";
import type { LaunchRequest, Plan, ProcessIdentity } from "../../process/platform/platform.ts";
import { locationOf } from "../../process/platform/platform.ts";
import { messageOf } from "../../streams/errors.ts";
import type { EngineContext, SessionContext } from "../context.ts";
import { notePortsInUse } from "../probes/port-holder.ts";
import { stopTask } from "../stopping/stop.ts";
import { makePrivateFolder } from "../store/folders.ts";
import { FORMAT_VERSION, poolFolder, writeTaskRecord } from "../store/records.ts";
import type { Launched } from "../task/events.ts";
import { isDeclaredService, isService } from "../task/spec.ts";
import { hasEnded } from "../task/state.ts";
import type { Dependency, Task } from "../task/task.ts";
import { dependenciesDecided } from "./dependencies.ts";
import { withEnvironment } from "./environment.ts";
import { Respawning } from "./respawning.ts";

/** A start under way. The command runs no sooner than the next microtask. */
export interface Starting {
  readonly task: Task;
  /** Resolves once the command runs, or waits for its dependencies. Rejects if it could not be started. */
  readonly launched: Promise<void>;
}

interface LaunchOptions {
  readonly plan: Plan;
  /** The descriptor of the task's new log. */
  readonly fd: number;
  readonly isForeground: boolean;
}

async function launchDetached(
  context: EngineContext,
  task: Task,
  request: LaunchRequest,
  assignedPort?: number,
): Promise<Launched> {
  const { root, sessionId, platform, clock } = context;
  const poolId = `pool-${randomBytes(4).toString("hex")}`;
  const folder = poolFolder(root, poolId);
  const { detach: _detach, stdin: _stdin, ...asked } = task.spec;
  const spec = { ...asked, after: asked.after && [...asked.after] };
  const record = ({ pid, start: processStart }: ProcessIdentity): void => {
    const identity = { poolId, sessionId, taskId: task.id, nonce: task.log.nonce, pid, processStart };
    writeTaskRecord(root, {
      version: FORMAT_VERSION,
      ...identity,
      project: context.project,
      startedAt: clock.now(),
      graceMs: request.graceMs,
      logLimitBytes: request.logLimitBytes,
      spec,
      assignedPort,
    });
  };
  makePrivateFolder(folder);
  try {
    const detach = { folder, sessionId, timeoutSeconds: spec.timeout, record };
    return { poolId, assignedPort, execution: await platform.launch({ ...request, detach }) };
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

async function execute(context: SessionContext, task: Task, options: LaunchOptions): Promise<Launched> {
  const { spec, log } = task;
  const { fd, isForeground } = options;
  const { plan, assignedPort } = await withEnvironment(context, task, options.plan).catch((error) => {
    dropPlan(context, options.plan);
    throw error;
  });
  log.limitBytes = context.settings.logLimitBytes;
  const request: LaunchRequest = {
    plan,
    cwd: spec.cwd,
    // A service's stdin stays open, since some quit at the end of input. A detached one has nobody to hold it.
    input: spec.stdin ?? (isDeclaredService(spec) && !spec.detach ? "pipe" : "none"),
    needsInput: spec.stdin !== undefined,
    taskId: isForeground ? undefined : task.id,
    isForeground,
    isService: isService(spec),
    log: { path: log.path, fd, nonce: log.nonce, listedPath: () => (task.isListed ? log.path : undefined) },
    logLimitBytes: context.settings.logLimitBytes,
    graceMs: context.settings.killGraceSeconds * 1000,
  };
  if (spec.detach) return launchDetached(context, task, request, assignedPort);
  if (spec.respawn && "route" in plan) {
    dropPlan(context, plan);
    throw new Error(`respawn works only on this machine, and commands go to ${plan.route.location}. Nothing was run.`);
  }
  const execution = await (spec.respawn ? Respawning.launch(context, task, request) : context.platform.launch(request));
  return { execution, location: locationOf(plan), assignedPort };
}

/** Lets go of a plan that will not be run. */
export function dropPlan({ logError }: EngineContext, plan: Plan): void {
  if ("route" in plan) releaseControl(plan.route.control, logError);
}

/** Starts a task's command, unless the task has been stopped meanwhile. Rejects if it cannot be started. */
export async function launch(context: SessionContext, task: Task, options: LaunchOptions): Promise<void> {
  if (context.isClosed || task.state.phase !== "waiting") {
    dropPlan(context, options.plan);
    if (context.isClosed) throw new Error("The session has ended.");
    return;
  }
  task.dispatch({ type: "launching" });
  if (task.spec.server && !locationOf(options.plan)) await notePortsInUse(context, task);
  const at = context.clock.now();
  task.dispatch({ type: "launched", at, launched: await execute(context, task, options) });
}

/** Starts a task's command once its dependencies are met. If one fails, or the start does, the task ends saying so. */
export function launchAfter(
  context: SessionContext,
  task: Task,
  after: readonly Dependency[],
  options: LaunchOptions,
): Observable<unknown> {
  return dependenciesDecided(context, task, after).pipe(
    takeUntil(task.ended),
    defaultIfEmpty({ needs: [], doubts: [] }),
    concatMap(async (decision) => {
      if ("failure" in decision)
        await stopTask(context, task, { reason: "dependency failed", detail: decision.failure });
      else if (!hasEnded(task.state)) task.dispatch({ type: "dependenciesMet", ...decision });
      // A foreground command may have been promoted while it waited.
      await launch(context, task, { ...options, isForeground: options.isForeground && !task.isListed }).catch((error) =>
        task.dispatch({ type: "launchFailed", detail: messageOf(error), at: context.clock.now() }),
      );
    }),
  );
}
