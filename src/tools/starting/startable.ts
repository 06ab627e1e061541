import {
  type Engine,
  runsAmong,
  type Service,
  type StartRequest,
  serviceNamed,
  type Task,
} from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { argumentsOf, serviceLines, stackLines } from "../../wording/services.ts";

/** What `bash_tasks` offers to start. */
interface Startable {
  readonly lines: readonly string[];
  readonly stack?: readonly StartRequest[];
  readonly services: readonly StartRequest[];
}

async function fromStack(engine: Engine): Promise<Omit<Startable, "services"> | undefined> {
  const { stacks, project } = engine;
  const stack = await stacks.declared();
  if (!stack) return undefined;
  const running = await stacks.running(stack.entries);
  const toStart = stacks.pending(stack.entries, running);
  // `after` cannot name a job that is over, or a task of another Pi.
  const elsewhere = [...running].flatMap(([entry, { facts }]) => (facts.isUnderOtherPi ? entry : []));
  const keyOf = (name: string): string[] => {
    const entry = serviceNamed(stack.entries, name) as Service;
    const task = running.get(entry);
    return toStart.includes(entry) ? [name] : task && !elsewhere.includes(entry) ? [task.name ?? task.id] : [];
  };
  const pending = toStart.map((entry) => ({
    ...entry,
    spec: { ...entry.spec, after: entry.spec.after?.flatMap(keyOf) },
  }));
  const names = elsewhere.map(({ name }) => name).join(", ");
  return {
    lines: [
      ...stackLines(stack.source, pending, project),
      ...(names ? [`Another Pi runs this much of the stack here: ${names}.`] : []),
      ...(pending.length > 0 || stack.entries.length === 0 ? stack.remarks : []),
    ],
    stack: pending.map((entry) => argumentsOf(entry, project)),
  };
}

async function fromMemory({ stacks, project, tasks }: Engine, detached: readonly Task[]): Promise<Startable> {
  const all = await stacks.remembered();
  const running = runsAmong(all, [...tasks.running, ...detached]);
  const stopped = all.filter((service) => !running.has(service));
  return {
    // Once one of them runs, the model has chosen what it needs.
    lines: running.size > 0 ? [] : serviceLines(stopped, project),
    services: stopped.map((service) => ({
      ...argumentsOf(service, project),
      server: service.spec.server,
      location: service.location,
    })),
  };
}

/** The text has the stack or, if there is none, the remembered services. The data has both. */
export async function startable(engine: Engine, detached: readonly Task[]): Promise<Startable> {
  const [stack, remembered] = await Promise.all([
    fromStack(engine).catch((error) => ({ lines: [oneLine(messageOf(error), 800)] })),
    fromMemory(engine, detached).catch((error) => engine.logError("services", error)),
  ]);
  return { lines: [], services: [], ...remembered, ...stack };
}
