import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { codeOf, messageOf } from "../errors.ts";
import { makePrivateFolder } from "../log/storage.ts";
import { commandEnvironment, shellCommand } from "../process/command.ts";
import { runDetached } from "../process/detached.ts";
import type { Execution, Launch } from "../process/execution.ts";
import type { Route } from "../process/providers.ts";
import { runRelayed } from "../process/relay.ts";
import { releaseControl, underControl } from "../process/remote.ts";
import type { Standby } from "../process/standby.ts";
import { tagOf, withoutTags } from "../process/tags.ts";
import { runInTerminal } from "../process/terminal.ts";
import { runTransport } from "../process/transport.ts";
import { oneLine } from "../text/clean.ts";
import type { NewLog } from "./log-folder.ts";
import { FORMAT_VERSION, poolFolder, writeTaskRecord } from "./records.ts";
import type { TaskHost, TaskSpec } from "./spec.ts";
import { Task } from "./task.ts";

export interface LocalPlan {
  /** The shell and its flags. */
  readonly shell: Launch["argv"];
  /** The command with its prefix. */
  readonly script: string;
  readonly env: NodeJS.ProcessEnv;
}

/** How a command is to be run: by a shell here, or through a provider. */
export type Plan = LocalPlan | { readonly route: Route };

type Host = TaskHost & { readonly root: string; readonly standby: Standby };

function localLaunch(spec: TaskSpec, plan: LocalPlan, { log, fd }: NewLog, { absorb }: Host): Launch {
  if (!existsSync(spec.cwd)) {
    throw new Error(`Working directory does not exist: ${spec.cwd}\nCannot execute bash commands.`);
  }
  const { argv, env: carried } = shellCommand(plan.shell, plan.script, `${log.path}.cmd`);
  // A detached task does not belong to whichever task started this Pi.
  const inherited = commandEnvironment(spec.detach ? withoutTags(plan.env) : plan.env, spec.stdin === "pty");
  const env = { ...inherited, ...carried, [tagOf(log.nonce)]: "1" };
  return { argv, cwd: spec.cwd, env, nonce: log.nonce, logFd: fd, absorb };
}

async function runRouted(spec: TaskSpec, route: Route, { log, fd }: NewLog, { absorb }: Host): Promise<Execution> {
  const { file, args, cwd = spec.cwd, env = process.env, control, location } = route;
  try {
    if (spec.detach) throw new Error("detach works only for local commands");
    if (spec.stdin && control?.stdinAvailable === false) throw new Error("the provider offers no stdin");
    if (!route.spawn && !existsSync(cwd)) throw new Error(`its local folder ${cwd} does not exist`);
    const launch: Launch = { argv: [file, ...args], cwd, env, nonce: log.nonce, logFd: fd, absorb };
    const transport = await (spec.stdin === "pty"
      ? runInTerminal(launch, route.ptySpawn)
      : runTransport(launch, route, { input: Boolean(spec.stdin || spec.server) }));
    if (spec.stdin === "pty" && route.initialStdin) transport.input?.write(route.initialStdin);
    return control ? underControl(transport, control, absorb) : transport;
  } catch (error) {
    releaseControl(control, absorb);
    const cause = codeOf(error) === "E2BIG" ? "the command is too long to send (E2BIG)" : messageOf(error);
    throw new Error(`Cannot run this through ${oneLine(location, 80)}: ${cause}. Nothing was run.`);
  }
}

async function launchDetached(spec: TaskSpec, launch: Launch, { id, log }: NewLog, host: Host): Promise<Task> {
  const poolId = `pool-${randomBytes(4).toString("hex")}`;
  const folder = poolFolder(host.root, poolId);
  const graceMs = host.settings.killGraceSeconds * 1000;
  const limits = { folder, graceMs, timeoutSeconds: spec.timeout, logLimitBytes: host.settings.logLimitBytes };
  const startedAt = Date.now();
  const { detach: _detach, stdin: _stdin, ...recorded } = spec;
  makePrivateFolder(folder);
  try {
    const execution = await runDetached(launch, limits, host.id, ({ pid, start: processStart }) => {
      const identity = { poolId, sessionId: host.id, taskId: id, nonce: log.nonce, pid, processStart };
      writeTaskRecord(host.root, { version: FORMAT_VERSION, ...identity, startedAt, graceMs, spec: recorded });
    });
    return new Task({ spec, execution, log, startedAt, poolId }, host);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

/** Starts a command, writing to a log that has been created for it. */
export async function launchTask(spec: TaskSpec, plan: Plan, newLog: NewLog, host: Host): Promise<Task> {
  const parts = { spec, log: newLog.log, startedAt: Date.now() };
  if ("route" in plan) {
    const execution = await runRouted(spec, plan.route, newLog, host);
    return new Task({ ...parts, execution, location: plan.route.location }, host);
  }
  const launch = localLaunch(spec, plan, newLog, host);
  if (spec.detach) return launchDetached(spec, launch, newLog, host);
  const execution = await (spec.stdin === "pty"
    ? runInTerminal(launch)
    : runRelayed(launch, { input: Boolean(spec.stdin || spec.server), standby: newLog.id ? undefined : host.standby }));
  return new Task({ ...parts, execution }, host);
}
