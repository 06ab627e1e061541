import { existsSync } from "node:fs";
import { codeOf, type LogError, messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { commandEnvironment, withoutPiTerminal } from "../command.ts";
import { CANNOT_FORK, type Execution, notStarted } from "../execution.ts";
import type { LaunchRequest } from "../platform/platform.ts";
import type { Launch, System } from "../platform/system.ts";
import type { Route } from "../providers.ts";
import { runDetached } from "./detached.ts";
import { withHiddenFailure } from "./hidden-failure.ts";
import { runLocal } from "./local.ts";
import { runInTerminal } from "./pty.ts";
import { releaseControl, underControl } from "./remote.ts";
import { runTransport } from "./transport.ts";

async function runRouted(system: System, request: LaunchRequest, route: Route, logError: LogError): Promise<Execution> {
  const { file, args, cwd = request.cwd, env = process.env, control, location } = route;
  try {
    if (request.detach) throw new Error("detach works only for local commands");
    if (request.needsInput && control?.stdinAvailable === false) throw new Error("the provider offers no stdin");
    if (!route.spawn && !existsSync(cwd)) throw new Error(`its local folder ${cwd} does not exist`);
    const launch: Launch = { ...request, argv: [file, ...args], cwd, env: withoutPiTerminal(env), logError };
    const inTerminal = request.input === "pty";
    const transport = await (inTerminal
      ? runInTerminal(system, launch, route.ptySpawn)
      : runTransport(system, launch, route));
    if (inTerminal && route.initialStdin) transport.input?.write(route.initialStdin);
    return control ? underControl(transport, control, logError) : transport;
  } catch (error) {
    releaseControl(control, logError);
    const cause = codeOf(error) === "E2BIG" ? "the command is too long to send (E2BIG)" : messageOf(error);
    throw new Error(`Cannot run this through ${oneLine(location, 80)}: ${cause}. Nothing was run.`);
  }
}

/** Starts a command in the way that the request calls for. */
export async function launch(system: System, request: LaunchRequest, logError: LogError): Promise<Execution> {
  const { plan, cwd, input, detach } = request;
  if ("route" in plan) return runRouted(system, request, plan.route, logError);
  if (!existsSync(cwd)) throw new Error(`Working directory does not exist: ${cwd}\nCannot execute bash commands.`);
  const env = plan.isAttended ? plan.env : commandEnvironment(plan.env, input === "pty");
  const program = system.shellProgram({ ...plan, env }, request);
  const local: Launch = { ...request, ...program, logError };
  try {
    if (detach) return await runDetached(system, local, detach);
    const execution = await (input === "pty" ? runInTerminal(system, local) : runLocal(system, local));
    return program.pipeStatusPath ? withHiddenFailure(execution, program.pipeStatusPath, plan.script) : execution;
  } catch (error) {
    const isFailedFork = ["EAGAIN", "ENOMEM"].includes(codeOf(error) ?? "") || /^forkpty/.test(messageOf(error));
    throw isFailedFork ? notStarted(CANNOT_FORK) : error;
  }
}
