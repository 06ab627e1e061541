import { stat } from "node:fs/promises";
import { oneLine } from "../../streams/text/clean.ts";
import type { SessionContext } from "../context.ts";
import { Observer } from "../observer.ts";
import { portVariableOf } from "../starting/environment.ts";
import { dropPlan } from "../starting/launch.ts";
import type { StartRequest } from "../starting/request.ts";
import { invalidStack } from "../starting/request.ts";
import { readServices, remember, type Service } from "../store/journal/services.ts";
import { hasName } from "../task/registry.ts";
import { isSameCommand, isService, needsPort, type TaskSpec } from "../task/spec.ts";
import type { Task } from "../task/task.ts";
import { inStartOrder, needsOf, serviceNamed } from "./order.ts";
import { checkedStack, type Stack } from "./stack.ts";

/** A task with no name stands for the entry whose command it runs. */
const isRunOf = (task: Task, { name, spec }: Service): boolean =>
  task.name ? hasName(task, name) : isSameCommand(task.spec, spec);

/** For each entry that one of `tasks` is running, that task. */
export const runsAmong = (entries: readonly Service[], tasks: readonly Task[]): Map<Service, Task> =>
  new Map(
    entries.flatMap((entry) => {
      const task = tasks.find((candidate) => isRunOf(candidate, entry) && !candidate.facts.hasEnded);
      return task ? [[entry, task]] : [];
    }),
  );

type StackContext = SessionContext & { specOf(request: StartRequest): TaskSpec };

/** The stack of the session's folder and the services that are remembered for it, and which of them run. */
export class Stacks {
  readonly #context: StackContext;

  constructor(context: StackContext) {
    this.#context = context;
  }

  /** As the files have it now. Rejects, naming the cause, if it is invalid. */
  async declared(): Promise<Stack | undefined> {
    const declaration = await this.#context.host.readStack?.();
    return declaration && checkedStack(declaration, (request) => this.#context.specOf(request));
  }

  /** Rejects if an entry among `wanted` has no folder to run in. One that comes after a job may get it from that job. */
  async checkFolders({ source, entries }: Stack, wanted: readonly Service[]): Promise<void> {
    for (const entry of entries.filter((one) => wanted.includes(one))) {
      const { name, spec } = entry;
      if (inStartOrder([entry], wanted).some((need) => need !== entry && !isService(need.spec))) continue;
      if ((await stat(spec.cwd).catch(() => undefined))?.isDirectory()) continue;
      // A shell provider may have the folder on its own machine, and then there is a plan all the same.
      const plan = await this.#context.host.plan(spec).catch(() => undefined);
      const cause = `Entry "${name}": Its folder ${oneLine(spec.cwd, 400)} does not exist.`;
      if (!plan) throw invalidStack(source, cause);
      dropPlan(this.#context, plan);
    }
  }

  remembered(): Promise<Service[]> {
    const { root, project, clock } = this.#context;
    return readServices(root, project, clock.now());
  }

  forget({ name }: Service): void {
    const { root, project, clock } = this.#context;
    remember(root, project, { name, at: clock.now() });
  }

  /** A start with the name, command and folder of an entry gets those of its options that `bash` has no argument for. */
  completed(spec: TaskSpec, stack: Stack | undefined): TaskSpec {
    const entry = serviceNamed(stack?.entries ?? [], spec.name ?? "");
    if (!entry || !isSameCommand(entry.spec, spec)) return spec;
    const { service, ownPort, envFile } = entry.spec;
    return { ...spec, service, ownPort, envFile };
  }

  /** What a start with an entry's name goes without, since its command or folder is another: `PORT`, the env file. */
  withheld(spec: TaskSpec, stack: Stack | undefined): string[] {
    const entry = serviceNamed(stack?.entries ?? [], spec.name ?? "");
    if (!entry || isSameCommand(entry.spec, spec)) return [];
    const { ownPort, envFile } = entry.spec;
    return [...(ownPort && !needsPort(spec) ? ["PORT"] : []), ...(envFile ? [envFile] : [])];
  }

  /**
   * The ports that `entry` may count on and is not given, as their tasks are not this session's: those that its command
   * names and, for a Procfile's line, those of the servers above it.
   */
  missingPorts(entry: Service, entries: readonly Service[]): { name: string; variable: string }[] {
    const words = new Set(entry.spec.command.match(/\w+/g));
    return entries.flatMap(({ name, spec }, index) => {
      const variable = portVariableOf(name);
      const isServerAbove = entry.spec.ownPort && spec.server && index < entries.indexOf(entry);
      const isWanted = name !== entry.name && needsPort(spec) && (isServerAbove || words.has(variable));
      return isWanted && !this.#context.tasks.holderOf(name) ? { name, variable } : [];
    });
  }

  /** The task that each entry runs as in this folder, under any Pi. One that is not this session's has `facts.stored`. */
  async running(entries: readonly Service[]): Promise<Map<Service, Task>> {
    const { root, platform, project, tasks } = this.#context;
    const here = runsAmong(entries, tasks.running);
    if (here.size === entries.length) return here;
    const own = new Set(tasks.known.map(({ log }) => log.nonce));
    const others = (await new Observer(root, platform).survey(false)).tasks.filter(
      ({ facts, log }) => facts.project === project && !own.has(log.nonce),
    );
    return runsAmong(entries, [...tasks.running, ...others]);
  }

  /**
   * The entries that are yet to be started, in order. A job has done its work if the stack is up around it: what it
   * comes after runs, and either it has succeeded in this session or something that comes after it runs.
   */
  pending(entries: readonly Service[], running: ReadonlyMap<Service, Task>): Service[] {
    const behindRunning = inStartOrder([...running.keys()], entries);
    const hasSucceeded = (job: Service): boolean => {
      const status = this.#context.tasks.known.findLast((task) => isRunOf(task, job))?.status;
      return running.size > 0 && status?.kind === "exited" && status.code === 0;
    };
    const pending: Service[] = [];
    for (const entry of inStartOrder(entries, entries)) {
      const isDone =
        !isService(entry.spec) &&
        needsOf(entry, pending).length === 0 &&
        (behindRunning.includes(entry) || hasSucceeded(entry));
      if (!running.has(entry) && !isDone) pending.push(entry);
    }
    return pending;
  }
}
