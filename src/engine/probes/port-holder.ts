// Whose a port is. It is a task's only if the task holds it, or something acts for the task.
import { basename } from "node:path";
import type { PortHolder } from "../../process/platform/platform.ts";
import type { EngineContext } from "../context.ts";
import { Observer } from "../observer.ts";
import type { Holder } from "../task/events.ts";
import { activityOf } from "../task/inspect.ts";
import type { Task } from "../task/task.ts";
import { parseEndpoint, portAccepts } from "./endpoint.ts";

/** The longest that a start is held up by a look at the system. */
const LOOK_MS = 1000;
/** The programs that hold a container's ports on the host. */
const CONTAINER_RUNTIME =
  /^(?:docker-proxy|dockerd|com\.docker\.\S+|vpnkit\S*|containerd|rootless(?:kit|port)\S*|slirp4netns|pasta\S*|podman|conmon|gvproxy|limactl|orbstack.*|wsl(?:relay|host))(?:\.exe)?$/i;
/** Colima and Rancher Desktop forward ports through `ssh`. */
const LIMA_FORWARD = /^\S*ssh\b.*\/[._]?(?:co)?lima\//;
const CONTAINER_CLIENT = /(?<![\w.-])(?:docker|podman|nerdctl)(?:-compose)?(?:\.exe)?(?:\s|$)/;

/** What holds a port, where that is not the task. */
export interface OtherHolder {
  readonly holder: Holder;
  readonly isContainerRuntime: boolean;
  /** Absent for one that is unseen. */
  readonly isOpen?: () => Promise<boolean>;
}

/** A script's name comes after its interpreter's. */
const isContainerRuntime = ({ name, command }: PortHolder): boolean =>
  LIMA_FORWARD.test(command) ||
  [name, ...command.split(" ", 2).map((word) => basename(word))].some((word) => CONTAINER_RUNTIME.test(word));

export async function runsContainers(task: Task): Promise<boolean> {
  const names = (await activityOf(task))?.processes.map(({ name }) => name) ?? [];
  return [task.spec.command, ...names].some((text) => CONTAINER_CLIENT.test(text));
}

const isOfTask = ({ lineage, nonces }: PortHolder, { execution, log }: Task): boolean =>
  lineage.includes(execution?.pid ?? 0) || nonces.includes(log.nonce);

async function describe({ root, platform, sessionId }: EngineContext, found: PortHolder): Promise<Holder> {
  const { tasks } = await new Observer(root, platform).survey(false).catch(() => ({ tasks: [] }));
  const known = tasks.filter((task) => task.facts.isAlive && isOfTask(found, task));
  // A Pi may itself run in a task, and the inner task began later.
  const facts = known.sort((a, b) => b.state.startedAt - a.state.startedAt)[0]?.facts;
  if (facts) {
    const isInThisSession = facts.sessionId === sessionId;
    const id = (!isInThisSession && facts.poolId) || facts.id;
    return { kind: "task", id, name: facts.name, folder: facts.spec.cwd, isInThisSession };
  }
  // What else this Pi has started may be a private command.
  const command = found.lineage.includes(process.pid) ? found.name : found.command;
  return { kind: "process", pid: found.pid, command, folder: found.folder };
}

/** What holds an open port beside the task, or in its place. `undefined` if only the task's own processes are seen to. */
export async function otherHolderOf(
  context: EngineContext,
  task: Task,
  port: number,
): Promise<OtherHolder | undefined> {
  const holders = await context.platform.holdersOf(port).catch(() => []);
  if (holders.length === 0) return { holder: { kind: "unseen" }, isContainerRuntime: false };
  const found = holders.find((holder) => !isOfTask(holder, task));
  return (
    found && {
      holder: await describe(context, found),
      isContainerRuntime: isContainerRuntime(found),
      isOpen: found.isOpen,
    }
  );
}

/**
 * Records which ports are open before a server begins. Its `ready` port is tried, which needs no help from the system.
 * That port's holder is looked up now, since the server may die of it at once.
 */
export async function notePortsInUse(context: EngineContext, task: Task): Promise<void> {
  const soon = <T>(look: Promise<T>): Promise<T | undefined> =>
    task.clock.firstWithin(
      LOOK_MS,
      look.catch(() => undefined),
    );
  const endpoint = parseEndpoint(task.spec.ready ?? "");
  const ports = await soon(
    endpoint ? portAccepts(endpoint).then((isOpen) => (isOpen ? [endpoint.port] : [])) : context.platform.openPorts(),
  );
  if (ports) task.dispatch({ type: "portsInUse", ports });
  if (!endpoint || !ports?.length) return;
  const other = await soon(otherHolderOf(context, task, endpoint.port));
  if (!other || other.isContainerRuntime) return;
  task.dispatch({
    type: "notReady",
    cause: { kind: "port-taken", port: endpoint.port, holder: other.holder },
    isBlocked: false,
  });
}
