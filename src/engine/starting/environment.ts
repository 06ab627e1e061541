// What a command gets on top of Pi's environment: its env file, its own port, and the ports of other tasks.
import { createServer } from "node:net";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import type { Plan } from "../../process/platform/platform.ts";
import type { SessionContext } from "../context.ts";
import { portAccepts, portEndpoint } from "../probes/endpoint.ts";
import { readTextFile } from "../stack/text-file.ts";
import { claimPort } from "../store/ports.ts";
import { needsPort } from "../task/spec.ts";
import { hasEnded } from "../task/state.ts";
import type { Task } from "../task/task.ts";

/** The task that each port was last offered to. It may not have opened the port yet, and a worker never does. */
const holders = new Map<number, WeakRef<Task>>();

const canListen = (port: number): Promise<boolean> =>
  new Promise((answer) => {
    const server = createServer((socket) => socket.destroy()).on("error", () => answer(false));
    server.listen({ port, host: "127.0.0.1", exclusive: true }, () => server.close(() => answer(true)));
  });

function portFor(root: string, task: Task): Promise<number> {
  const { cwd, name, command } = task.spec;
  return claimPort(root, cwd, name?.toLowerCase() ?? command, async (port) => {
    const holder = holders.get(port)?.deref();
    if (holder && !hasEnded(holder.state)) return false;
    holders.set(port, new WeakRef(task));
    // Listening can succeed beside a server that has the port on another address.
    return (await canListen(port)) && !(await portAccepts(portEndpoint(port)));
  });
}

/** `PORT_DB`, for the task `db`. */
export const portVariableOf = (name: string): string => `PORT_${name.toUpperCase().replace(/\W/g, "_")}`;

const portVariables = (tasks: readonly Task[]): [string, string][] =>
  tasks.flatMap(({ facts: { name, assignedPort } }) =>
    name && assignedPort ? [[portVariableOf(name), String(assignedPort)]] : [],
  );

/** The plan with those variables. Only the plan holds the env file's values, and no plan is ever stored. */
export async function withEnvironment(
  { root, tasks }: SessionContext,
  task: Task,
  plan: Plan,
): Promise<{ plan: Plan; assignedPort?: number | undefined }> {
  const { spec } = task;
  const hasOwn = needsPort(spec) || spec.envFile;
  if (hasOwn && "route" in plan)
    throw new Error(`$PORT and env files work only on this machine, and commands go to ${plan.route.location}.`);
  if ("route" in plan || !(hasOwn || spec.after?.length)) return { plan };
  const fromFile = spec.envFile ? parseEnv((await readTextFile(resolve(spec.cwd, spec.envFile))) ?? "") : {};
  const assignedPort = needsPort(spec) ? await portFor(root, task) : undefined;
  const own = assignedPort && { PORT: String(assignedPort) };
  const env = { ...plan.env, ...Object.fromEntries(portVariables(tasks.running)), ...fromFile, ...own };
  return { plan: { ...plan, env }, assignedPort };
}
